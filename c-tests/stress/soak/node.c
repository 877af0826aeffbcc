// The node of test_soak.py. It takes orders on stdin, a byte each. A round runs all loads at once,
// until every client has come and gone.
#include "calls.h"
#include "echo.h"
#include "malloc_hook.h"
#include "timers.h"

enum { ROUND = 'r', MEASURE = 'm' };

// Each answer starts with the number of its order.
static int orders;

static long taken(atomic_long *counter) {
    return atomic_exchange(counter, 0);
}

static void on_log_line(UNUSED struct actor *self, struct message *message) {
    // The last three are the core's remarks on a busy machine.
    static const char *const usual[] = {"LAUNCH ", "KILL ", "May overload", "endless", "stall"};
    bool is_usual = false;
    for (int i = 0; i < COUNT_OF(usual); i++) {
        is_usual |= strstr(message->data, usual[i]) != NULL;
    }
    MUST(is_usual, "nothing unusual is logged: %s", (char *)message->data);
}

static int setting(const char *key) {
    return atoi(skynet_command(script.context, "GETENV", key));
}

static void run_round(void) {
    stopping = false;
    stopped = 0;
    begin_calls();
    begin_timers();
    trace("%d listening port=%d", orders, begin_echoes());
    await_connections_closed();
    trace("every connection has had its CLOSE; awaiting the last replies and timers");
    stopping = true;
    await_count(&stopped, CALLERS + SLEEPERS);
    end_calls();
    trace("%d totals replies=%ld bounces=%ld refusals=%ld foreign_requests=%ld launches=%ld "
          "timers=%ld bytes_echoed=%ld socket_errors=%ld",
          orders, taken(&replies), taken(&bounces), taken(&refusals), taken(&foreign_requests),
          taken(&launches), taken(&timers_fired), taken(&bytes_echoed), taken(&socket_errors));
}

static void measure(void) {
    // The dead mayflies' timers expire before this one.
    command(&script, "TIMEOUT", "%d", MOST_TICKS_OF_ITS_TIMER + 1);
    await_message(&script);
    settle(&logger);
    size_t allocated = 0;
#if JEMALLOC
    size_t epoch = 1;
    mallctl_int64("epoch", &epoch);
    allocated = mallctl_int64("stats.allocated", NULL);
#endif
    trace("%d levels unreleased_services=%ld malloc_blocks=%zu malloc_bytes=%zu allocated=%zu",
          orders, unreleased, malloc_memory_block(), malloc_used_memory(), allocated);
}

void scenario(void) {
    logger.on_message = on_log_line;
    seed = setting("seed");
    launch_callers();
    launch_sleepers();
    launch_echo_server(setting("connections"));
    forget_mail(&logger);
    for (int order; (order = getchar()) == ROUND || order == MEASURE;) {
        orders++;
        (order == ROUND ? run_round : measure)();
    }
}
