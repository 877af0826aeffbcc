// EXIT and KILL: the handle and names go at once, and each queued message bounces.
//@ threads 1
#include "scenario.h"

static void reply_and_exit(struct actor *self, struct message *message) {
    trace("EXIT -> %s", quoted(skynet_command(self->context, "EXIT", NULL)));
    trace("send to itself: %d", send_text(self, self, 0, "too late"));
    trace_command(self, "QUERY", ".quitter");
    trace_command(self, "REG", NULL);
    check(self->released == 0, "the instance outlives the running callback");
    skynet_send(self->context, 0, message->source, PTYPE_RESPONSE, message->session, "last", 4);
}

static struct actor quitter = {.label = "quitter", .on_message = reply_and_exit};
static struct actor victim = {.label = "victim"};
static struct actor bystander = {.label = "bystander"};

static void exit_with_mail(void) {
    skynet_command(quitter.context, "REG", ".quitter");
    send_text(&script, &quitter, 10, "handled");
    send_text(&script, &quitter, 11, "request");
    send_text(&script, &quitter, 0, "one-way");
    skynet_command(quitter.context, "TIMEOUT", "0"); // has source 0, so nobody is told
    skynet_send(script.context, 0, quitter.handle, PTYPE_RESPONSE, 12, NULL, 0);
    skynet_send(script.context, 0, quitter.handle, PTYPE_ERROR, 13, NULL, 0);
    send_text(&bystander, &quitter, 14, "from another");
    trace_next(&bystander);
    trace_mail(&script);
    trace("released %d time", quitter.released);
    trace("send afterwards: %d", send_text(&script, &quitter, 15, "gone"));
}

static void kill_with_mail(void) {
    skynet_command(victim.context, "REG", ".victim");
    skynet_command(victim.context, "TIMEOUT", "1");
    send_text(&script, &victim, 20, "request");
    trace_command(&script, "KILL", ".victim");
    trace("send afterwards: %d", send_text(&script, &victim, 21, "gone"));
    trace_next(&script);
    await_count(&victim.released, 1);
    trace("the victim handled %d messages", victim.inbox_length);

    trace("the victim's timer expires unheard");
    skynet_command(script.context, "TIMEOUT", "2");
    trace_next(&script);
}

void scenario(void) {
    launch(&quitter);
    launch(&victim);
    launch(&bystander);
    forget_mail(&logger);
    exit_with_mail();
    kill_with_mail();

    command_on(&script, "KILL", &victim);
    trace_command(&script, "KILL", ".victim");
    trace_command(&script, "KILL", "victim");
    trace_logs();
    trace_mail(&script);
}
