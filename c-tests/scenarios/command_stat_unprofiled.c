// With profiling off, STAT still counts messages but reports no time.
//@ needs STAT
//@ set profile false
#include "scenario.h"

static void trace_figures(struct actor *self, UNUSED struct message *message) {
    trace_command(self, "STAT", "cpu");
    trace_command(self, "STAT", "time");
    trace_command(self, "STAT", "message");
}

static struct actor counter = {.label = "counter", .on_message = trace_figures};

void scenario(void) {
    launch(&counter);
    send_text(&script, &counter, 0, "first");
    send_text(&script, &counter, 0, "second");
    settle(&counter);
}
