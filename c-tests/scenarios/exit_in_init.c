// EXIT inside an init that then succeeds.
#include "scenario.h"

static int exit_at_once(struct actor *self) {
    send_text(&script, self, 7, "queued during init");
    skynet_command(self->context, "EXIT", NULL);
    return 0;
}

static struct actor brief = {.label = "brief", .on_init = exit_at_once};

void scenario(void) {
    trace("LAUNCH -> %s", quoted(launch_from(&script, &brief)));
    trace_next(&script);
    trace("released %d time, handled %d messages", brief.released, brief.inbox_length);
    trace_next(&logger); // whether a LAUNCH line follows is left open
}
