// An init that fails: the instance is released, its names go, and its mail bounces.
#include "scenario.h"
#include "skynet_server.h"

static struct actor monitor = {.label = "monitor"};
static struct actor successor = {.label = "successor"};

static int fail_late(struct actor *self) {
    trace_command(self, "REG", ".doomed");
    send_text(self, &script, 1, "sent during init");
    send_text(&script, self, 2, "queued during init");
    send_text(self, self, 3, "to itself");
    return 1;
}

static struct actor doomed = {.label = "doomed", .on_init = fail_late};

void scenario(void) {
    launch(&monitor);
    command_on(&script, "MONITOR", &monitor);
    int services = skynet_context_total();

    trace("LAUNCH -> %s", quoted(launch_from(&script, &doomed)));
    trace("released %d time", doomed.released);
    trace("services added: %d", skynet_context_total() - services);
    trace_next(&script);
    trace_next(&script);
    trace_command(&script, "QUERY", ".doomed");
    trace("send afterwards: %d", send_text(&script, &doomed, 4, "gone"));
    trace("it handled %d messages", doomed.inbox_length);
    trace_mail(&monitor);

    launch(&successor);
    check(successor.handle > doomed.handle, "its handle is not used again");
}
