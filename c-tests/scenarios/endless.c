// The watchdog reports a callback that does not return. It looks every 5 s, so this takes 10.
//@ slow
#include "scenario.h"

static atomic_int reported;

static void stall(struct actor *self, UNUSED struct message *message) {
    block_until(&reported, 1);
    for (int i = 0; i < 2; i++) {
#if STAT
        bool flagged = strcmp(skynet_command(self->context, "STAT", "endless"), "1") == 0;
#else
        bool flagged = skynet_command(self->context, "ENDLESS", NULL) != NULL;
#endif
        trace("the endless flag is %s", flagged ? "set" : "clear");
    }
}

static struct actor stuck = {.label = "stuck", .on_message = stall};

void scenario(void) {
    launch(&stuck);
    forget_mail(&logger);
    send_text(&script, &stuck, 0, "stall");

    // Our core also describes the stall in lines of its own.
    const struct message *line;
    do {
        line = await_message(&logger);
    } while (strncmp(line->data, "stall:", strlen("stall:")) == 0);

    // The version counts a worker's turns, so it differs from run to run.
    const char *start = strstr(line->data, "A message"),
               *version = strstr(line->data, "version = ");
    require(start && version, "finding the watchdog's line");
    trace("log from :%x %.*sN)", line->source, (int)(version - start + strlen("version = ")),
          start);
    reported = 1;
    settle(&stuck);
}
