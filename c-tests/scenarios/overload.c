// The warning about a long mailbox: its threshold doubles, and resets once the mailbox is empty.
//@ threads 1
#include "scenario.h"

static atomic_int handled;

static void count(UNUSED struct actor *self, UNUSED struct message *message) {
    handled++;
}

static struct actor flooded = {.label = "flooded", .on_message = count};

static void flood(int messages) {
    handled = 0;
    for (int i = 0; i < messages; i++) {
        skynet_send(script.context, 0, flooded.handle, PTYPE_TEXT, 0, NULL, 0);
    }
    // A ping would add to the flood, so the script takes turns until the mailbox has gone idle.
    while (handled < messages) {
        settle(&script);
    }
    command(&script, "TIMEOUT", "1");
    await_message(&script);
    trace("%d messages at once", messages);
    trace_logs();
}

void scenario(void) {
    launch(&flooded);
    forget_mail(&logger);
    flood(1025);
    flood(1026);
    flood(5000);
    flood(1026);
}
