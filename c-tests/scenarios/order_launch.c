// LAUNCH is synchronous and re-entrant, and the handle works when it returns.
//@ threads 1 8
#include <pthread.h>

#include "scenario.h"

enum { DEPTH = 3 };

static int launch_next(struct actor *self);

static pthread_t launching_thread;
static struct actor chain[DEPTH] = {
    {.label = "child", .on_init = launch_next},
    {.label = "grandchild", .on_init = launch_next},
    {.label = "great-grandchild", .on_init = launch_next},
};

static int launch_next(struct actor *self) {
    bool same_thread = pthread_equal(pthread_self(), launching_thread);
    trace("init of %s begins on %s thread", self->label, same_thread ? "the caller's" : "another");
    if (self + 1 < chain + DEPTH) {
        trace("LAUNCH -> %s", launch_from(self, self + 1));
        trace("first send: %d", send_text(self, self + 1, 0, "from the parent"));
    }
    trace("init of %s ends", self->label);
    return 0;
}

void scenario(void) {
    launching_thread = pthread_self();
    trace("LAUNCH -> %s", launch_from(&script, &chain[0]));
    for (int i = 0; i < DEPTH; i++) {
        trace_mail(&chain[i]);
    }
    trace_logs();
}
