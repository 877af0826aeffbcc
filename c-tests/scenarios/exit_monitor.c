// MONITOR: the service that hears of every EXIT and KILL.
#include "scenario.h"

static void say_goodbye(struct actor *self, UNUSED struct message *message) {
    skynet_command(self->context, "EXIT", NULL);
}

static struct actor monitor = {.label = "monitor"};
static struct actor quitter = {.label = "quitter", .on_message = say_goodbye};
static struct actor victim = {.label = "victim"};
static struct actor unwatched = {.label = "unwatched"};

void scenario(void) {
    launch(&monitor);
    launch(&quitter);
    launch(&victim);
    launch(&unwatched);
    trace_command(&script, "MONITOR", NULL);
    skynet_command(monitor.context, "REG", ".monitor");
    trace_command(&script, "MONITOR", ".monitor");
    trace_command(&script, "MONITOR", NULL);
    trace_command(&victim, "MONITOR", "");

    send_text(&script, &quitter, 0, "exit");
    trace_next(&monitor);
    command_on(&script, "KILL", &victim);
    trace_mail(&monitor);
    trace("killing a dead address notifies again");
    command_on(&script, "KILL", &victim);
    trace_mail(&monitor);

    trace("an unknown name clears the monitor");
    trace_command(&script, "MONITOR", ".unknown");
    trace_command(&script, "MONITOR", NULL);
    command_on(&script, "KILL", &unwatched);
    trace_mail(&monitor);
}
