// Timers expire in the order of their deadlines, and then in the order of their creation.
//@ threads 1 8
#include "scenario.h"
#include "skynet_timer.h"

static const int DELAYS[] = {6, 2, 4, 2, 6, 1, 4, 2, 3, 6};

// Returns whether all were set within one tick; otherwise the deadlines are not the intended ones.
static bool set_timers(void) {
    // Starting from an expiry keeps clear of the moment at which the tick changes.
    skynet_timeout(script.handle, 1, 0);
    await_message(&script);
    uint64_t start = skynet_now();
    for (int i = 0; i < COUNT_OF(DELAYS); i++) {
        skynet_timeout(script.handle, DELAYS[i], i);
    }
    return skynet_now() == start;
}

// A clock that is catching up moves its timers while its reading stands still. So an attempt in the
// wrong order is repeated too, but only a few times, which a core with the wrong rule cannot pass.
void scenario(void) {
    enum { ATTEMPTS = 3 };
    int order[COUNT_OF(DELAYS)];
    for (int attempt = 0; attempt < ATTEMPTS;) {
        bool one_tick = set_timers(), by_deadline = true;
        for (int i = 0; i < COUNT_OF(DELAYS); i++) {
            order[i] = await_message(&script)->session;
            by_deadline &= i == 0 || DELAYS[order[i - 1]] <= DELAYS[order[i]];
        }
        if (one_tick && by_deadline) {
            break;
        }
        attempt += one_tick;
    }
    for (int i = 0; i < COUNT_OF(DELAYS); i++) {
        trace("timer %d, of %d ticks", order[i], DELAYS[order[i]]);
    }
}
