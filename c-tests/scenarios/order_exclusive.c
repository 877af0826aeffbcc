// One callback at a time for each service, each seeing the last one's writes, and never inline.
//@ threads 1 8
#include <sched.h>

#include "scenario.h"

enum { SENDERS = 6, EACH = 2000, YIELD_EVERY = 256 };

static _Thread_local bool sending;
static atomic_int inside, overlaps, inline_calls, finished;
static int total; // deliberately not atomic

static void count(UNUSED struct actor *self, UNUSED struct message *message) {
    overlaps += atomic_fetch_add_explicit(&inside, 1, memory_order_relaxed) != 0;
    inline_calls += sending;
    int before = total;
    if (before % YIELD_EVERY == 0) {
        sched_yield();
    }
    total = before + 1;
    atomic_fetch_sub_explicit(&inside, 1, memory_order_relaxed);
}

static struct actor counter = {.label = "counter", .on_message = count};

static void send_next(struct actor *self, struct message *message) {
    sending = true;
    send_text(self, &counter, 0, "count");
    sending = false;
    if (message->session < EACH) {
        send_text(self, self, message->session + 1, "again");
    } else {
        count_up(&finished);
    }
}

void scenario(void) {
    static struct actor senders[SENDERS];
    launch(&counter);
    for (int i = 0; i < SENDERS; i++) {
        senders[i] = (struct actor){.label = "sender", .on_message = send_next};
        launch(&senders[i]);
        send_text(&script, &senders[i], 1, "start");
    }
    await_count(&finished, SENDERS);
    settle(&counter);
    trace("%d counted, %d overlapping, %d inline", total, overlaps, inline_calls);
}
