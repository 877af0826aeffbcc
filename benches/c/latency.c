// How long a message takes to reach an idle service. These workloads are slow by design, so they
// can afford a clock reading for each message.
#include "bench.h"

// The C core looks for sleeping workers this often, so a send must fall anywhere in that period.
#define WAKE_PERIOD_NS (2500 * NS_PER_US)

static struct actor *listeners;
static uint32_t listener_count, rate;
static int64_t began, busy_ns;

CALLBACK(listener) {
    struct actor *actor = self;
    int64_t sent_at;
    REQUIRE(size == sizeof sent_at, "a time stamp arrived as %zu bytes", size);
    REQUIRE((uint32_t)session == actor->inflow.expected++, "message %d is out of order", session);
    memcpy(&sent_at, message, sizeof sent_at);
    record_sample(clock_ns(CLOCK_MONOTONIC) - sent_at);
    count_one(&actor->received);
    return 0;
}

// Takes the listeners in turn.
static void send_stamp(struct skynet_context *ctx, struct actor *actor) {
    uint32_t number = actor->sequence++;
    uint32_t to = listeners[number % listener_count].handle;
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    send_counted(ctx, actor, to, PTYPE_DATA, (int)(number / listener_count), &now, sizeof now);
}

static int await_next_tick(struct skynet_context *ctx, struct actor *actor) {
    if (running()) {
        count_one(&actor->sent);
        set_timeout(ctx, 1);
    }
    count_one(&actor->received);
    return 0;
}

// Sends what is owed by the wall clock, so a core with late timers does no less work.
CALLBACK(pacer) {
    struct actor *actor = self;
    int64_t owed = (clock_ns(CLOCK_MONOTONIC) - began) * rate / NS_PER_SECOND;
    while (actor->sequence < owed)
        send_stamp(ctx, actor);
    return await_next_tick(ctx, actor);
}

CALLBACK(busy_sender) {
    spin_ns(CLOCK_MONOTONIC, random() % WAKE_PERIOD_NS);
    send_stamp(ctx, self);
    spin_ns(CLOCK_MONOTONIC, busy_ns);
    return await_next_tick(ctx, self);
}

static void measure_sender(struct skynet_context *ctx, skynet_cb sender) {
    listener_count = setting(ctx, "services");
    REQUIRE(listener_count > 0, "services must be 1 or more");
    listeners = actors_launch(ctx, listener_count, listener);
    began = clock_ns(CLOCK_MONOTONIC);
    actors_launch_kicked(ctx, 1, sender);
    measure_start(ctx, (struct measurement){.sampled = true});
}

// A timer drives `rate` messages a second to `services` listeners.
void paced_start(struct skynet_context *ctx) {
    rate = setting(ctx, "rate");
    measure_sender(ctx, pacer);
}

// On each tick the sender sends one message and stays in its callback for `work_us`.
void busy_sender_start(struct skynet_context *ctx) {
    busy_ns = setting(ctx, "work_us") * NS_PER_US;
    measure_sender(ctx, busy_sender);
}
