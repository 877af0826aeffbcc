// Misuses payloads that the core allocated, as the setting `fault` says, so that test_memcheck.py can
// show that such faults are caught.
#include "scenario.h"

// A stale pointer in a mailbox or on a stack can hide the last few leaks.
enum { PAYLOADS = 100 };

static char *volatile payload;

static void keep_payload(UNUSED struct actor *self, struct message *message) {
    payload = message->data;
    message->kept = true;
}

static struct actor keeper = {.label = "keeper", .on_message = keep_payload};

static void misuse_payload(const char *fault) {
    if (strcmp(fault, "overrun") == 0) {
        payload[sizeof "text"] = 0;
    }
    if (strcmp(fault, "leak") != 0) {
        free(payload);
    }
    if (strcmp(fault, "use_after_free") == 0) {
        trace("%d", *payload);
    }
}

void scenario(void) {
    const char *fault = skynet_command(script.context, "GETENV", "fault");
    launch(&keeper);
    for (int i = 0; i < PAYLOADS; i++) {
        send_text(&script, &keeper, 0, "text");
        settle(&keeper);
        misuse_payload(fault);
    }
}
