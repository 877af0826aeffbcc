// Nothing is dispatched before init returns; what init sends to others leaves at once.
//@ threads 1 8
#include "scenario.h"
#include "skynet_env.h"

// Long enough for a timer of one tick to expire during init.
enum { INIT_MICROSECONDS = 30000 };

static struct actor witness = {.label = "witness"};

static int start_slowly(struct actor *self) {
    skynet_callback(self->context, NULL, NULL);
    send_text(self, self, 0, "from its own init");
    send_text(&script, self, 0, "from another, during init");
    skynet_command(self->context, "TIMEOUT", "1");

    send_text(self, &witness, 0, "sent by init");
    if (atoi(skynet_getenv("thread")) > 1) {
        block_until(&witness.inbox_length, 1);
    }
    usleep(INIT_MICROSECONDS);
    skynet_callback(self->context, self, actor_callback);
    usleep(INIT_MICROSECONDS);
    trace("dispatched during init: %d", self->inbox_length);
    return 0;
}

static struct actor slow = {.label = "slow", .on_init = start_slowly};

void scenario(void) {
    launch(&witness);
    launch(&slow);
    trace_next(&witness);
    for (int i = 0; i < 3; i++) {
        trace_next(&slow);
    }
}
