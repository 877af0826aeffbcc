// Misuses a payload that the core allocated, as the setting `fault` says, so that memcheck.py can
// show that such faults are caught.
#include "scenario.h"

static char *volatile payload;

static void keep_payload(UNUSED struct actor *self, struct message *message) {
    payload = message->data;
    message->kept = true;
}

static struct actor keeper = {.label = "keeper", .on_message = keep_payload};

void scenario(void) {
    const char *fault = skynet_command(script.context, "GETENV", "fault");
    launch(&keeper);
    send_text(&script, &keeper, 0, "text");
    settle(&keeper);
    if (strcmp(fault, "overrun") == 0) {
        payload[sizeof "text"] = 0;
    }
    if (strcmp(fault, "leak") != 0) {
        free(payload);
    }
    if (strcmp(fault, "use_after_free") == 0) {
        trace("%d", *payload);
    }
    payload = NULL;
}
