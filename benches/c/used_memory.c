// How long a call of malloc_used_memory takes.
#include "bench.h"

#include "malloc_hook.h"

// Far more than the rest of an idle node allocates or frees meanwhile.
#define BLOCK_BYTES (1u << 20)

CALLBACK(caller) {
    struct actor *actor = self;
    size_t before = malloc_used_memory();
    void *volatile block = malloc(BLOCK_BYTES);
    int64_t began = clock_ns(CLOCK_MONOTONIC);
    size_t after = malloc_used_memory();
    record_sample(clock_ns(CLOCK_MONOTONIC) - began);
    free(block);
    // Without jemalloc the answer is always 0.
    REQUIRE(after > before + BLOCK_BYTES / 2 || before + after == 0, "a block was not counted");
    if (running()) {
        count_one(&actor->sent);
        set_timeout(ctx, 1);
    }
    count_one(&actor->received);
    return 0;
}

void used_memory_start(struct skynet_context *ctx) {
    actors_launch_kicked(ctx, 1, caller);
    measure_start(ctx, (struct measurement){.sampled = true});
}
