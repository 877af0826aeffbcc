// How late a one-tick timer reaches its service while rings (see ring.c) keep every worker busy.
// No API says when a tick begins, so the earliest delivery on the idle node counts as on time.
#include "bench.h"

// The C core polls its clock every 2.5 ms; this many ticks bring a delivery near the boundary.
#define IDLE_TICKS 30

static int64_t on_time_offset = INT64_MAX;
static uint32_t idle_ticks;

// `due` is 0 when the tick moved on during the call, which leaves the timer's deadline unknown.
static void start_timer(struct skynet_context *ctx, struct actor *actor) {
    uint64_t tick = skynet_now();
    count_one(&actor->sent);
    set_timeout(ctx, 1);
    actor->due = skynet_now() == tick ? tick + 1 : 0;
}

static void note_delivery(struct skynet_context *ctx, uint64_t due) {
    int64_t offset = clock_ns(CLOCK_MONOTONIC) - (int64_t)due * NS_PER_TICK;
    if (idle_ticks == IDLE_TICKS) {
        // A delivery can beat the best idle one, since a busy worker need not be woken.
        record_sample(offset > on_time_offset ? offset - on_time_offset : 0);
        return;
    }
    if (offset < on_time_offset)
        on_time_offset = offset;
    if (++idle_ticks == IDLE_TICKS) {
        ring_launch(ctx);
        measure_start(ctx, (struct measurement){.sampled = true});
    }
}

CALLBACK(probe) {
    struct actor *actor = self;
    // A timer that was set while the C core replayed missed ticks comes early, and says nothing.
    if (actor->due > 0 && skynet_now() >= actor->due)
        note_delivery(ctx, actor->due);
    if (running())
        start_timer(ctx, actor);
    count_one(&actor->received);
    return 0;
}

void lateness_start(struct skynet_context *ctx) {
    actors_launch_kicked(ctx, 1, probe);
}
