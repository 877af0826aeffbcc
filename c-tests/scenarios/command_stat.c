// STAT's counters.
//@ needs STAT
//@ threads 1 8
#include "scenario.h"

enum { QUEUED = 3 };

static atomic_int handled;

static int queue_messages(struct actor *self) {
    trace_command(self, "STAT", "cpu");
    for (int i = 0; i < QUEUED; i++) {
        send_text(self, self, 0, "count");
    }
    trace_command(self, "STAT", "mqlen");
    trace_command(self, "STAT", "message");
    return 0;
}

static void trace_counters(struct actor *self, UNUSED struct message *message) {
    trace_command(self, "STAT", "mqlen");
    trace_command(self, "STAT", "message");
    count_up(&handled);
}

static struct actor counter = {
    .label = "counter", .on_init = queue_messages, .on_message = trace_counters};

void scenario(void) {
    launch(&counter);
    await_count(&handled, QUEUED);
    trace_command(&script, "STAT", "endless");
    trace_command(&script, "STAT", "unknown");
    trace_command(&script, "STAT", "");
    trace_command(&script, "GETENV", "profile");
}
