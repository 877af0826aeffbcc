// The entry points of a dotted module are named after its last part.
//@ needs DOTTED_MODULES
//@ modules game.world.zone
#include "scenario.h"

EXPORT int zone_init(UNUSED void *instance, UNUSED struct skynet_context *context,
                     const char *argument) {
    trace("zone_init gets %s", quoted(argument));
    return 0;
}

void scenario(void) {
    command(&script, "LAUNCH", "game.world.zone north");
    trace("logged as %s", quoted(await_message(&logger)->data));
}
