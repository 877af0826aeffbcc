// Every send that races with an exit fails, is answered, or bounces; bounces follow the answers.
//@ threads 1 8
#include "scenario.h"

enum { ROUNDS = 60, CALLERS = 4, CALLS = 50 };

struct caller {
    struct actor actor;
    bool bounced;
};

static struct actor victims[ROUNDS];
static struct actor *victim;
static atomic_int resolved, answers_after_bounce;

static void resolve_one(void) {
    if (++resolved % (CALLERS * CALLS) == 0) {
        send_text(&script, &script, 0, "round over");
    }
}

static void answer(struct actor *self, struct message *request) {
    skynet_send(self->context, 0, request->source, PTYPE_RESPONSE, request->session, NULL, 0);
}

static void call_or_collect(struct actor *self, struct message *message) {
    struct caller *caller = (struct caller *)self;
    if (message->type != PTYPE_TEXT) {
        answers_after_bounce += caller->bounced && message->type == PTYPE_RESPONSE;
        caller->bounced |= message->type == PTYPE_ERROR;
        resolve_one();
        return;
    }
    caller->bounced = false;
    for (int call = 1; call <= CALLS; call++) {
        if (call == message->session) {
            command_on(self, "KILL", victim);
        }
        if (send_text(self, victim, call, "call") < 0) {
            resolve_one();
        }
    }
}

void scenario(void) {
    static struct caller callers[CALLERS];
    for (int i = 0; i < CALLERS; i++) {
        callers[i].actor = (struct actor){.label = "caller", .on_message = call_or_collect};
        launch(&callers[i].actor);
    }
    for (int round = 0; round < ROUNDS; round++) {
        victim = &victims[round];
        *victim = (struct actor){.label = "victim", .on_message = answer};
        launch(victim);
        // One caller kills the victim in the middle of its calls, at another point each round.
        for (int i = 0; i < CALLERS; i++) {
            int kill_at = i == round % CALLERS ? 1 + round % CALLS : 0;
            send_text(&script, &callers[i].actor, kill_at, "start");
        }
        await_message(&script);
        await_count(&victim->released, 1);
    }
    for (int i = 0; i < CALLERS; i++) {
        settle(&callers[i].actor);
    }
    trace("%d of %d calls resolved, %d answers after a bounce", resolved, ROUNDS * CALLERS * CALLS,
          answers_after_bounce);
}
