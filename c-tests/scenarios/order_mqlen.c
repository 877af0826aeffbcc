// The mailbox's length counts every waiting message, also those of a batch that a worker has taken.
//@ threads 1 8
#include "scenario.h"

enum { QUEUED = 1000 };

static atomic_int finished;
static int exact;

static int queue_messages(struct actor *self) {
    for (int behind = QUEUED - 1; behind >= 0; behind--) {
        send_text(self, self, behind, "count");
    }
    return 0;
}

static void compare_length(struct actor *self, struct message *message) {
#if STAT
    const char *length = skynet_command(self->context, "STAT", "mqlen");
#else
    const char *length = skynet_command(self->context, "MQLEN", NULL);
#endif
    exact += atoi(length) == message->session;
    if (message->session == 0) {
        count_up(&finished);
    }
}

static struct actor counter = {
    .label = "counter", .on_init = queue_messages, .on_message = compare_length};

void scenario(void) {
    launch(&counter);
    await_count(&finished, 1);
    trace("%d of %d lengths are exact", exact, QUEUED);
}
