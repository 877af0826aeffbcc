// MQLEN and ENDLESS, which STAT replaced in v1.1.
//@ needs MQLEN
#include "scenario.h"
#include "skynet_server.h"

static int ask(struct actor *self) {
    trace_command(self, "MQLEN", NULL);
    send_text(self, self, 0, "one");
    send_text(self, self, 0, "two");
    trace_command(self, "MQLEN", NULL);

    trace_command(self, "ENDLESS", NULL);
    skynet_context_endless(self->handle);
    trace_command(self, "ENDLESS", NULL);
    trace_command(self, "ENDLESS", NULL);
    return 0;
}

static struct actor asker = {.label = "asker", .on_init = ask};

void scenario(void) {
    launch(&asker);
}
