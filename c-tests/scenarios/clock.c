// skynet_now and the start time add up to the wall clock.
#include <time.h>

#include "scenario.h"
#include "skynet_timer.h"

enum { TICKS_PER_SECOND = 100, NANOSECONDS_PER_TICK = 10000000, ROUNDING_TICKS = 2 };

static int64_t wall_ticks(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * TICKS_PER_SECOND + now.tv_nsec / NANOSECONDS_PER_TICK;
}

static int64_t node_ticks(void) {
    return (int64_t)skynet_starttime() * TICKS_PER_SECOND + skynet_now();
}

void scenario(void) {
    uint32_t start = strtoul(skynet_command(script.context, "STARTTIME", NULL), NULL, 10);
    check(start == skynet_starttime(), "STARTTIME is skynet_starttime");

    // The node's clock may be a cached tick that lags under load, so wait for a fresh reading.
    int64_t lag;
    do {
        usleep(1000);
        lag = -node_ticks();
        lag += wall_ticks();
    } while (lag > ROUNDING_TICKS);
    check(lag >= -ROUNDING_TICKS, "the node's clock meets the wall clock");

    uint64_t first = skynet_now(), previous = first;
    bool monotonic = true;
    while (previous < first + 3) {
        uint64_t now = skynet_now();
        monotonic &= now >= previous;
        previous = now;
    }
    check(monotonic, "it advances within one callback, with no timer set, and never goes back");
}
