// Log lines are ordinary messages, so they appear in causal order.
//@ threads 1 8
#include "scenario.h"

enum { HOPS = 500 };

static atomic_int finished;

static void log_and_pass(struct actor *self, struct message *token) {
    if (token->session == HOPS) {
        count_up(&finished);
        return;
    }
    skynet_error(self->context, "%d", token->session);
    skynet_send(self->context, 0, token->source, PTYPE_TEXT, token->session + 1, NULL, 0);
}

static struct actor left = {.label = "left", .on_message = log_and_pass};
static struct actor right = {.label = "right", .on_message = log_and_pass};

void scenario(void) {
    launch(&left);
    launch(&right);
    forget_mail(&logger);
    send_text(&left, &right, 0, "token");
    await_count(&finished, 1);
    int in_order = 0;
    for (int hop = 0; hop < HOPS; hop++) {
        in_order += atoi(await_message(&logger)->data) == hop;
    }
    trace("%d of %d lines in order", in_order, HOPS);

    skynet_error(script.context, "logged first");
    send_text(&script, &logger, 0, "sent second");
    skynet_error(script.context, "logged third");
    trace_mail(&logger);
}
