// One FIFO mailbox a service, and a message is in it when the send returns. So order holds for each
// sender, through a third service, and through shared memory.
//@ threads 1 8
#include <pthread.h>

#include "scenario.h"

enum { ROUNDS = 3000, WRITERS = 4 };

static atomic_int received;
static int expected, out_of_order;

static void expect_next(UNUSED struct actor *self, struct message *message) {
    out_of_order += message->session != expected++;
    count_up(&received);
}

static struct actor receiver = {.label = "receiver", .on_message = expect_next};

// Two of these pass a token, each writing to the receiver before it lets the other go on.
static void pass_token(struct actor *self, struct message *token) {
    if (token->session < ROUNDS) {
        send_text(self, &receiver, token->session, "numbered");
        skynet_send(self->context, 0, token->source, PTYPE_TEXT, token->session + 1, NULL, 0);
    }
}

// Here only a lock orders the sends of different services, in the middle of their callbacks.
static void send_under_lock(struct actor *self, UNUSED struct message *message) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int next;
    for (int i = 0; i < ROUNDS / WRITERS; i++) {
        pthread_mutex_lock(&lock);
        send_text(self, &receiver, next++, "numbered");
        pthread_mutex_unlock(&lock);
    }
}

static void trace_order(const char *how) {
    await_count(&received, ROUNDS);
    trace("%s: %d received, %d out of order", how, received, out_of_order);
    received = expected = out_of_order = 0;
}

void scenario(void) {
    static struct actor left = {.label = "left", .on_message = pass_token};
    static struct actor right = {.label = "right", .on_message = pass_token};
    static struct actor writers[WRITERS];
    launch(&receiver);
    for (int i = 0; i < ROUNDS; i++) {
        send_text(&script, &receiver, i, "numbered");
    }
    trace_order("one sender");

    launch(&left);
    launch(&right);
    send_text(&left, &right, 0, "token");
    trace_order("two senders that pass a token");

    for (int i = 0; i < WRITERS; i++) {
        writers[i] = (struct actor){.label = "writer", .on_message = send_under_lock};
        launch(&writers[i]);
        send_text(&script, &writers[i], 0, "start");
    }
    trace_order("senders that share a lock");
}
