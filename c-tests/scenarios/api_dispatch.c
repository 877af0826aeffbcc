// The script holds the only worker, and does the scheduler's job by hand on a real mailbox.
//@ threads 1
#include "scenario.h"
#include "skynet_monitor.h"
#include "skynet_mq.h"
#include "skynet_server.h"

enum { QUEUED = 100, MAX_RUNNABLE = 8 };

static int handled, last_session;

static void count(UNUSED struct actor *self, struct message *message) {
    handled++;
    last_session = message->session;
}

static struct actor target = {.label = "target", .on_message = count};
static struct message_queue *others[MAX_RUNNABLE];
static int other_count;

// Empties the run queue, so that a dispatch has nothing else to turn to.
static struct message_queue *take_target_queue(void) {
    struct message_queue *queue, *found = NULL;
    while ((queue = skynet_globalmq_pop()) != NULL) {
        if (skynet_mq_handle(queue) == target.handle) {
            found = queue;
        } else {
            others[other_count++] = queue;
        }
    }
    require(found != NULL, "finding the target in the run queue");
    return found;
}

static void trace_progress(const char *step) {
    trace("%s: handled %d, up to session %d", step, handled, last_session);
    handled = 0;
}

void scenario(void) {
    struct skynet_monitor *monitor = skynet_monitor_new();
    launch(&target);
    for (int session = 1; session <= QUEUED; session++) {
        skynet_send(script.context, 0, target.handle, PTYPE_TEXT, session, NULL, 0);
    }
    struct message_queue *queue = take_target_queue();
    struct skynet_message first;
    trace("the mailbox holds %d", skynet_mq_length(queue));
    skynet_mq_pop(queue, &first);
    trace("popped session %d from :%x", first.session, first.source);
    skynet_mq_push(queue, &first);

    const int weights[] = {-1, 3, 2, 1, 0};
    for (int i = 0; i < COUNT_OF(weights); i++) {
        struct message_queue *next = skynet_context_message_dispatch(monitor, queue, weights[i]);
        trace("weight %d: handled %d, %d left, next is %s", weights[i], handled,
              skynet_mq_length(queue), next == queue ? "the same queue" : "another");
        handled = 0;
    }

    skynet_globalmq_push(queue);
    queue = skynet_context_message_dispatch(monitor, NULL, -1);
    trace_progress("without a queue it takes one");
    check(skynet_context_message_dispatch(monitor, queue, -1) == NULL, "an empty queue goes idle");
    check(skynet_context_message_dispatch(monitor, NULL, -1) == NULL, "nothing is left to run");

    send_text(&script, &target, 201, "wakes the queue");
    send_text(&script, &target, 202, "follows");
    take_target_queue();
    skynet_context_dispatchall(target.context);
    trace_progress("dispatchall");

    for (int i = 0; i < other_count; i++) {
        skynet_globalmq_push(others[i]);
    }
    skynet_monitor_delete(monitor);
    send_text(&script, &target, 203, "for the worker");
    settle(&target);
    trace_progress("the worker takes over");
}
