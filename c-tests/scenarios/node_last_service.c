// The process ends by itself when its last service has gone. The logger counts as one.
#include "scenario.h"

static void leave_last(struct actor *self, UNUSED struct message *message) {
    block_until(&script.released, 1);
    command_on(self, "KILL", &logger);
    block_until(&logger.released, 1);
    skynet_error(self->context, "nobody hears this");
    trace("the last service exits");
    skynet_command(self->context, "EXIT", NULL);
}

static struct actor last = {.label = "last", .on_message = leave_last};

void scenario(void) {
    static atomic_int never;
    launch(&last);
    send_text(&script, &last, 0, "leave");
    skynet_command(script.context, "EXIT", NULL);
    await_count(&never, 1); // keeps the script from reaching its ABORT
}
