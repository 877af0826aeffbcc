// A load that the config describes. A tier is a set of like services, and requests pass from tier
// to tier. `tiers` lists their names, and `tier_NAME` holds the fields below as KEY=VALUE words.
// benches/mixed_tiers.py writes them, and says what each means.
#ifndef TIERS_H
#define TIERS_H

#include "bench.h"
#include "histogram.h"

#define MAX_TIER_NAME 32

enum source { FROM_TIERS, FROM_LOOP, FROM_TIMER, FROM_THREAD, FROM_SOCKET };

struct tier {
    char name[MAX_TIER_NAME];
    enum source source;
    uint32_t services, compute_us, block_us, tokens, ticks, rate, burst, payload, notifications;
    struct tier *next, *notify;

    struct actor *actors;
    // The thread of arrivals.c, where it listens, and how many requests it sent in the window.
    struct actor *sender;
    int listener, port;
    uint64_t arrivals;
};

struct request {
    // When it would be here had it never waited: its arrival plus the work done for it since.
    int64_t ready_ns;
    // Picks the service in each tier.
    uint64_t key;
};

// What `state` points to in each actor of a tier.
struct member {
    struct tier *tier;
    // Inside the window.
    uint64_t served;
    // The frame that is arriving on its socket, how much of it has come, and the key that is due.
    struct request frame;
    uint32_t frame_bytes;
    uint64_t next_key;
    struct histogram waits;
};

static inline struct actor *actor_for_key(const struct tier *tier, uint64_t key) {
    return &tier->actors[key % tier->services];
}

// tier_settings.c
struct tier *tiers_read(struct skynet_context *ctx, uint32_t *count);

// arrivals.c
void arrivals_start(struct skynet_context *ctx, struct tier *tier);

// ticks.c
void ticks_calibrate(void);
// On CLOCK_MONOTONIC.
int64_t tick_start_ns(uint64_t tick);

#endif
