// On each message, each of `services` services allocates a chain of `tokens` blocks of up to
// `payload` bytes, and frees one. With `traded` it frees the chain that another service left last,
// so blocks cross threads whenever two workers run.
#include "bench.h"

struct block {
    struct block *next;
    // How many blocks the chain has from here on.
    uint64_t remaining;
};

static uint32_t chain_length, size_spread;
static bool traded;
static _Alignas(64) struct block *_Atomic left_chain;

static struct block *chain_allocate(uint32_t *random) {
    struct block *chain = NULL;
    for (uint32_t length = 1; length <= chain_length; length++) {
        // The linear congruential generator of Numerical Recipes.
        *random = *random * 1664525 + 1013904223;
        struct block *block = malloc(sizeof *block + ((uint64_t)*random * size_spread >> 32));
        REQUIRE(block != NULL, "out of memory");
        *block = (struct block){chain, length};
        chain = block;
    }
    return chain;
}

static void chain_free(struct block *chain) {
    for (uint32_t length = chain_length; length > 0; length--) {
        REQUIRE(chain != NULL && chain->remaining == length, "a block was overwritten");
        struct block *next = chain->next;
        free(chain);
        chain = next;
    }
}

CALLBACK(allocator) {
    struct actor *actor = self;
    struct block *chain = chain_allocate(&actor->sequence);
    chain_free(traded ? atomic_exchange(&left_chain, chain) : chain);
    if (running())
        send_counted(ctx, actor, actor->handle, PTYPE_DATA, 0, NULL, 0);
    count_one(&actor->received);
    return 0;
}

void blocks_start(struct skynet_context *ctx) {
    uint32_t largest = setting(ctx, "payload");
    REQUIRE(largest >= sizeof(struct block), "payload must be %zu or more", sizeof(struct block));
    size_spread = largest - sizeof(struct block) + 1;
    chain_length = setting(ctx, "tokens");
    traded = setting(ctx, "traded");
    left_chain = chain_allocate(&(uint32_t){0});
    actors_launch_kicked(ctx, setting(ctx, "services"), allocator);
    measure_start(ctx, (struct measurement){0});
}
