// No type of message overtakes another, and the monitor's notice follows the dying service's sends.
//@ threads 1 8
#include "scenario.h"

static const int TYPES[] = {PTYPE_RESERVED_LUA, PTYPE_RESPONSE, PTYPE_ERROR,     PTYPE_SYSTEM,
                            PTYPE_TEXT,         PTYPE_RESPONSE, PTYPE_MULTICAST, PTYPE_HARBOR};

static void send_all_and_exit(struct actor *self, UNUSED struct message *message) {
    for (int i = 0; i < COUNT_OF(TYPES); i++) {
        skynet_send(self->context, 0, script.handle, TYPES[i], i + 1, NULL, 0);
    }
    skynet_command(self->context, "EXIT", NULL);
}

static struct actor sender = {.label = "sender", .on_message = send_all_and_exit};

void scenario(void) {
    command_on(&script, "MONITOR", &script);
    launch(&sender);
    send_text(&script, &sender, 0, "start");
    await_count(&sender.released, 1);
    trace_mail(&script);
}
