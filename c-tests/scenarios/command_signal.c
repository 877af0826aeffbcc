// SIGNAL calls the module's _signal on the caller's thread, even while the target is busy.
//@ modules no_signal
#include <pthread.h>

#include "scenario.h"

enum { LET_GO = 99 };

static atomic_int busy, let_go;
static pthread_t calling_thread;

EXPORT int no_signal_init(UNUSED void *instance, struct skynet_context *context,
                          UNUSED const char *arguments) {
    skynet_command(context, "REG", ".no_signal");
    return 0;
}

static void stay_busy(UNUSED struct actor *self, UNUSED struct message *message) {
    count_up(&busy);
    block_until(&let_go, 1);
}

static void hear_signal(struct actor *self, int signal) {
    bool inline_call = pthread_equal(pthread_self(), calling_thread);
    trace("signal %d on %s thread", signal, inline_call ? "the caller's" : "another");
    if (signal == LET_GO) {
        skynet_error(self->context, "logged by the signal function");
        let_go = 1;
    }
}

static struct actor target = {.label = "target", .on_message = stay_busy, .on_signal = hear_signal};

void scenario(void) {
    launch(&target);
    skynet_command(target.context, "REG", ".target");
    command(&script, "LAUNCH", "no_signal");
    forget_mail(&logger);
    send_text(&script, &target, 0, "stay busy");
    block_until(&busy, 1);

    calling_thread = pthread_self();
    const char *numbers[] = {"", " 1", " 0x10", " 010", " -3", " text"};
    for (int i = 0; i < COUNT_OF(numbers); i++) {
        const char *result = command(&script, "SIGNAL", ":%x%s", target.handle, numbers[i]);
        trace("SIGNAL with %s -> %s", quoted(numbers[i]), quoted(result));
    }
    trace_command(&script, "SIGNAL", ".target");
    trace_command(&script, "SIGNAL", ".no_signal");
    trace_command(&script, "SIGNAL", ":1fffff0 1");
    trace_command(&script, "SIGNAL", "target");
    command(&script, "SIGNAL", ":%x %d", target.handle, LET_GO);
    settle(&target);
    trace_logs();
}
