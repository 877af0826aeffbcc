// A clock_gettime for `//@ preload` cases. Like libfaketime, it leaves the kernel's own timers alone.
#ifndef CLOCK_STUB_H
#define CLOCK_STUB_H

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "faults.h"

// Seconds that are added to the monotonic clock.
static atomic_long clock_shift;
// If set, a thread's CPU clock ticks only this often, in nanoseconds.
static atomic_long cpu_tick;

EXPORT int clock_gettime(clockid_t clock, struct timespec *time) {
    int result = syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_MONOTONIC) {
        time->tv_sec += clock_shift;
    } else if (clock == CLOCK_THREAD_CPUTIME_ID && cpu_tick > 0) {
        time->tv_nsec -= time->tv_nsec % cpu_tick;
    }
    return result;
}

// The sweeper counts only the time that it has watched, so its naps are skipped one by one.
static atomic_long milliseconds_to_skip;

EXPORT int clock_nanosleep(clockid_t clock, int flags, const struct timespec *span,
                           struct timespec *left) {
    char thread[16] = "";
    prctl(PR_GET_NAME, thread);
    if (milliseconds_to_skip <= 0 || strcmp(thread, "skynet-sweeper") != 0) {
        return syscall(SYS_clock_nanosleep, clock, flags, span, left) == 0 ? 0 : errno;
    }
    long before = milliseconds_to_skip;
    long after = before - span->tv_sec * 1000 - span->tv_nsec / 1000000;
    clock_shift += (before + 999) / 1000 - (after + 999) / 1000;
    milliseconds_to_skip = after;
    return 0;
}

EXPORT int nanosleep(const struct timespec *span, struct timespec *left) {
    return (errno = clock_nanosleep(CLOCK_MONOTONIC, 0, span, left)) == 0 ? 0 : -1;
}

static inline void await_two_sweeps(void) {
    enum { TWO_SWEEPS_MICROSECONDS = 1200000 };
    usleep(TWO_SWEEPS_MICROSECONDS);
}

// The sweeper sees the state of things first. With nothing to watch it rests, and skips no more.
static inline void pass_seconds(long seconds) {
    await_two_sweeps();
    milliseconds_to_skip = seconds * 1000;
    for (long before = 0; milliseconds_to_skip > 0 && milliseconds_to_skip != before;) {
        before = milliseconds_to_skip;
        await_two_sweeps();
    }
    milliseconds_to_skip = 0;
}

// To the node, the same as being stopped for that long.
static inline void jump_seconds(long seconds) {
    await_two_sweeps();
    clock_shift += seconds;
    await_two_sweeps();
}

#endif
