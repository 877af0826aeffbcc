// How late a 16 ms timer reaches its service on a quiet node. Only libskynet has such timers.
#include "bench.h"

#define DELAY_MS 16

static int64_t due_ns;

CALLBACK(probe) {
    struct actor *actor = self;
    if (type == PTYPE_RESPONSE) {
        int64_t lateness = clock_ns(CLOCK_MONOTONIC) - due_ns;
        REQUIRE(lateness >= 0, "a timer fired early");
        record_sample(lateness);
    }
    if (running()) {
        char delay[sizeof "2147483647ms"];
        snprintf(delay, sizeof delay, "%dms", DELAY_MS);
        count_one(&actor->sent);
        due_ns = clock_ns(CLOCK_MONOTONIC) + DELAY_MS * NS_PER_MS;
        skynet_command(ctx, "TIMEOUT", delay);
    }
    count_one(&actor->received);
    return 0;
}

void fine_timer_start(struct skynet_context *ctx) {
    actors_launch_kicked(ctx, 1, probe);
    measure_start(ctx, (struct measurement){.sampled = true});
}
