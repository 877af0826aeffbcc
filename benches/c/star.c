// One hub and `services` leaves. Data flows to the hub (fan-in) or from it (fan-out), and the
// receiver acknowledges every `tokens` messages, which bounds the mailboxes. Acknowledgements count
// as messages.
#include "bench.h"

#include <inttypes.h>

// A session holds the leaf's index above the low bits of the sequence number.
#define SEQUENCE_BITS 11
#define SEQUENCE_MASK ((1u << SEQUENCE_BITS) - 1)

static struct payload payload;
static uint32_t leaf_count, tokens;
static struct actor *leaves;
// The hub's own tables, so that it never reads the cache lines that the leaves write.
static struct inflow *hub_inflows;
static uint32_t *leaf_handles;

static inline void send_data(struct skynet_context *ctx, struct actor *actor, uint32_t to,
                             uint32_t leaf) {
    int session = (int)(leaf << SEQUENCE_BITS | (actor->sequence & SEQUENCE_MASK));
    send_counted(ctx, actor, to, PTYPE_DATA, session, payload.bytes, payload.size);
}

static inline void receive_data(struct skynet_context *ctx, struct actor *actor,
                                struct inflow *flow, int session, uint32_t source,
                                const void *message, size_t size) {
    uint32_t sequence = flow->expected++;
    REQUIRE((((uint32_t)session ^ sequence) & SEQUENCE_MASK) == 0,
            "message %" PRIu32 " from :%" PRIx32 " is missing or late", sequence, source);
    payload_check(&payload, sequence, message, size);
    if (++flow->in_batch == tokens) {
        flow->in_batch = 0;
        send_counted(ctx, actor, source, PTYPE_ACK, 0, NULL, 0);
    }
}

CALLBACK(sending_leaf) {
    struct actor *actor = self;
    if (running()) {
        for (uint32_t i = 0; i < tokens; i++, actor->sequence++)
            send_data(ctx, actor, actor->peer, actor->index);
    }
    count_one(&actor->received);
    return 0;
}

CALLBACK(receiving_hub) {
    struct actor *actor = self;
    uint32_t leaf = (uint32_t)session >> SEQUENCE_BITS;
    REQUIRE(leaf < leaf_count && leaf_handles[leaf] == source, "a message has the wrong source");
    receive_data(ctx, actor, &hub_inflows[leaf], session, source, message, size);
    count_one(&actor->received);
    return 0;
}

// Broadcasts the next `tokens` messages when every leaf has acknowledged the last.
CALLBACK(sending_hub) {
    struct actor *actor = self;
    if ((type == PTYPE_KICK || ++actor->inflow.in_batch == leaf_count) && running()) {
        actor->inflow.in_batch = 0;
        for (uint32_t i = 0; i < tokens; i++, actor->sequence++) {
            for (uint32_t leaf = 0; leaf < leaf_count; leaf++)
                send_data(ctx, actor, leaf_handles[leaf], leaf);
        }
    }
    count_one(&actor->received);
    return 0;
}

CALLBACK(receiving_leaf) {
    struct actor *actor = self;
    REQUIRE((uint32_t)session >> SEQUENCE_BITS == actor->index,
            "a message reached the wrong service");
    receive_data(ctx, actor, &actor->inflow, session, source, message, size);
    count_one(&actor->received);
    return 0;
}

static struct actor *star_launch(struct skynet_context *ctx, skynet_cb on_hub, skynet_cb on_leaf) {
    payload = payload_make(ctx);
    leaf_count = setting(ctx, "services");
    tokens = setting(ctx, "tokens");
    hub_inflows = allocate(leaf_count * sizeof *hub_inflows);
    leaf_handles = allocate(leaf_count * sizeof *leaf_handles);
    struct actor *hub = actors_launch(ctx, 1, on_hub);
    leaves = actors_launch(ctx, leaf_count, on_leaf);
    for (uint32_t i = 0; i < leaf_count; i++) {
        leaves[i].peer = hub->handle;
        leaf_handles[i] = leaves[i].handle;
    }
    return hub;
}

void fan_in_start(struct skynet_context *ctx) {
    star_launch(ctx, receiving_hub, sending_leaf);
    for (uint32_t i = 0; i < leaf_count; i++)
        actor_kick(ctx, &leaves[i]);
    measure_start(ctx, (struct measurement){0});
}

void fan_out_start(struct skynet_context *ctx) {
    actor_kick(ctx, star_launch(ctx, sending_hub, receiving_leaf));
    measure_start(ctx, (struct measurement){0});
}
