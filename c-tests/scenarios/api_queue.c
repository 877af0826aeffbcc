// A message queue that belongs to no service, through skynet_mq.h.
#include "scenario.h"
#include "skynet_mq.h"

enum { OVERLOAD = 1024 };

static int next_pushed, next_popped, out_of_order;

static void push(struct message_queue *queue, int count) {
    for (int i = 0; i < count; i++) {
        struct skynet_message message = {.source = NOBODY, .session = next_pushed++};
        skynet_mq_push(queue, &message);
    }
}

static void pop(struct message_queue *queue, int count) {
    for (int i = 0; i < count; i++) {
        struct skynet_message message;
        out_of_order += skynet_mq_pop(queue, &message) != 0 || message.session != next_popped++;
    }
}

static void trace_state(struct message_queue *queue) {
    int overload = skynet_mq_overload(queue);
    trace("length %d, overload %d, then %d", skynet_mq_length(queue), overload,
          skynet_mq_overload(queue));
}

static void trace_drop(struct skynet_message *message, void *label) {
    trace("%s session %d", (char *)label, message->session);
}

// A new queue is not scheduled until a pop finds it empty, so no worker takes this one away.
void scenario(void) {
    struct message_queue *queue = skynet_mq_create(NOBODY);
    trace("handle %x", skynet_mq_handle(queue));
    trace_state(queue);

    struct skynet_message in = {.source = 1, .session = -2, .data = &in, .sz = SIZE_MAX}, out;
    skynet_mq_push(queue, &in);
    trace("pop: %d", skynet_mq_pop(queue, &out));
    check(out.source == in.source && out.session == in.session && out.data == in.data &&
              out.sz == in.sz,
          "a message comes out as it went in");

    push(queue, 50);
    pop(queue, 40);
    push(queue, OVERLOAD - 9);
    pop(queue, 1);
    trace_state(queue);
    const int bursts[] = {2, OVERLOAD, 2, 8 * OVERLOAD};
    for (int i = 0; i < COUNT_OF(bursts); i++) {
        push(queue, bursts[i]);
        pop(queue, 1);
        trace_state(queue);
    }

    pop(queue, skynet_mq_length(queue) - 2);
    trace("%d popped, %d out of order", next_popped, out_of_order);
    skynet_mq_mark_release(queue);
    skynet_mq_release(queue, trace_drop, "dropped");
}
