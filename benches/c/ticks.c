// When each tick of skynet_now() begins, which no API says. A thread watches the first ticks, and
// the earliest sight of one sets the phase of all.
#include "tiers.h"

// The C core moves its clock every 2.5 ms; this many ticks bring one move near the boundary.
#define WATCHED_TICKS 30
// The error of the phase; a guess that is small beside a tick and costs little processor time.
#define POLL_NS (100 * NS_PER_US)

static _Atomic int64_t tick_zero_ns = INT64_MAX;

static void observe(void) {
    // The tick is read first, so a preemption can only make the estimate late.
    int64_t elapsed = (int64_t)skynet_now() * NS_PER_TICK;
    int64_t estimate = clock_ns(CLOCK_MONOTONIC) - elapsed;
    if (estimate < tick_zero_ns)
        tick_zero_ns = estimate;
}

static void *watch(void *argument UNUSED) {
    for (uint64_t last = skynet_now() + WATCHED_TICKS; skynet_now() < last; sleep_ns(POLL_NS))
        observe();
    return NULL;
}

void ticks_calibrate(void) {
    if (tick_zero_ns != INT64_MAX)
        return;
    observe();
    thread_start(watch, NULL);
}

int64_t tick_start_ns(uint64_t tick) {
    return tick_zero_ns + (int64_t)tick * NS_PER_TICK;
}
