// A clock_gettime for `//@ preload` cases. Like libfaketime, it leaves the kernel's own timers alone.
#ifndef CLOCK_STUB_H
#define CLOCK_STUB_H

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

// Lets the core's own sweeps see the state of things before and after the step.
static inline void pass_seconds(long seconds) {
    enum { TWO_SWEEPS_MICROSECONDS = 1200000 };
    usleep(TWO_SWEEPS_MICROSECONDS);
    clock_shift += seconds;
    usleep(TWO_SWEEPS_MICROSECONDS);
}

#endif
