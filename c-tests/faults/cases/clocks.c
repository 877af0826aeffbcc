// Clocks that step, or that go in ticks.
#include "clock_stub.h"

enum { HOUR = 3600, CENTISECONDS = 100 };

static int set_timer(int centiseconds) {
    return atoi(command(&script, "TIMEOUT", "%d", centiseconds));
}

// The larger step makes the clock negative. cloudwu/skynet#370
//@ preload
CASE(step_back_stops_no_timer_and_fires_none) {
    const long steps[] = {10, 10 * 365 * 24L * HOUR};
    set_timer(HOUR * CENTISECONDS);
    for (int i = 0; i < COUNT_OF(steps); i++) {
        uint64_t before = skynet_now();
        int pending = set_timer(20);
        clock_shift -= steps[i];
        check(skynet_now() >= before, "skynet_now does not go back");
        int later = set_timer(30);
        check(await_message(&script)->session == pending, "a timer from before the step fires");
        check(await_message(&script)->session == later, "and then one from after it");
        check(skynet_now() - before < 9 * CENTISECONDS, "skynet_now has gone on from where it was");
    }
    while (strstr(await_message(&logger)->data, "The clock stepped back by") == NULL) {
    }
}

//@ preload
CASE(step_ahead_fires_the_timers_in_between) {
    int first = set_timer(HOUR * CENTISECONDS), second = set_timer(2 * HOUR * CENTISECONDS);
    set_timer(4 * HOUR * CENTISECONDS);
    clock_shift += 3 * HOUR;
    check(await_message(&script)->session == first, "the first fires");
    check(await_message(&script)->session == second, "then the second");
    int next = set_timer(1);
    check(await_message(&script)->session == next, "and then a new one, but not the third");
}

static double exact_cpu(void) {
    struct timespec time;
    syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static double burnt;

static void burn(UNUSED struct actor *self, UNUSED struct message *message) {
    double start = exact_cpu();
    while (exact_cpu() < start + 100e-6) {
    }
    burnt += exact_cpu() - start;
}

// As gVisor's does.
//@ preload
//@ native
//@ set thread 1
CASE(stat_cpu_is_true_on_a_cpu_clock_that_ticks) {
    static struct actor burner = {.label = "burner", .on_message = burn};
    cpu_tick = 10000000;
    launch(&burner);
    for (int i = 0; i < 5000; i++) {
        send_text(&script, &burner, 0, "");
    }
    settle(&burner);
    double billed = atof(command(&burner, "STAT", "cpu"));
    trace("billed %f of %f s", billed, burnt);
    check(billed > 0.85 * burnt && billed < 1.15 * burnt, "it is within a seventh of the truth");
}
