// `services` services form rings of `length`, and `tokens` messages go round each ring. A pair is a
// ring of two. Each hop copies the payload it got, so a changed byte lasts until it is checked.
// Each hop first burns `work_us` of processor time, and addresses its peer by name if `named`.
#include "bench.h"

#include <inttypes.h>

#define SESSION_MASK UINT32_C(0x7fffffff)

typedef char name_text[sizeof ".ring4294967295"];

static struct payload payload;
static int64_t work_ns;
static name_text *peer_names;

static inline void pass_on(struct skynet_context *ctx, struct actor *actor, const void *bytes) {
    int session = (int)(actor->sequence++ & SESSION_MASK);
    if (peer_names == NULL) {
        send_counted(ctx, actor, actor->peer, PTYPE_DATA, session, bytes, payload.size);
        return;
    }
    count_one(&actor->sent);
    const char *name = peer_names[actor->index];
    REQUIRE(skynet_sendname(ctx, 0, name, PTYPE_DATA, session, (void *)bytes, payload.size) >= 0,
            "a send to %s failed", name);
}

CALLBACK(member) {
    struct actor *actor = self;
    if (type == PTYPE_KICK) {
        pass_on(ctx, actor, payload.bytes);
    } else {
        uint32_t sequence = actor->inflow.expected++ & SESSION_MASK;
        REQUIRE((uint32_t)session == sequence, "message %d came in place of %" PRIu32, session,
                sequence);
        payload_check(&payload, sequence, message, size);
        if (running()) {
            if (work_ns > 0)
                spin_ns(CLOCK_THREAD_CPUTIME_ID, work_ns);
            pass_on(ctx, actor, message);
        }
    }
    count_one(&actor->received);
    return 0;
}

void ring_launch(struct skynet_context *ctx) {
    uint32_t services = setting(ctx, "services");
    uint32_t length = setting(ctx, "length");
    uint32_t tokens = setting(ctx, "tokens");
    REQUIRE(length > 0 && services % length == 0, "services must be a multiple of length");
    payload = payload_make(ctx);
    work_ns = setting(ctx, "work_us") * NS_PER_US;
    if (setting(ctx, "named"))
        peer_names = allocate(services * sizeof(name_text));

    struct actor *members = actors_launch(ctx, services, member);
    for (uint32_t i = 0; i < services; i++) {
        members[i].peer = members[i - i % length + (i + 1) % length].handle;
        if (peer_names != NULL) {
            snprintf(peer_names[i], sizeof(name_text), ".ring%" PRIu32, i);
            service_name(ctx, peer_names[i], members[i].peer);
        }
    }
    for (uint32_t first = 0; first < services; first += length) {
        for (uint64_t token = 0; token < tokens; token++)
            actor_kick(ctx, &members[first + token * length / tokens]);
    }
}

void ring_start(struct skynet_context *ctx) {
    ring_launch(ctx);
    measure_start(ctx, (struct measurement){0});
}
