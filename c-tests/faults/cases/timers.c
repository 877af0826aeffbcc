// Delays at the edges of their range, and the clock.
#include <time.h>

#include "faults.h"
#include "skynet_timer.h"

static int timeout(const char *delay) {
    return atoi(skynet_command(script.context, "TIMEOUT", delay));
}

// cloudwu/skynet#193, cloudwu/skynet#584, cloudwu/skynet#1243
CASE(huge_timeout_does_not_fire_early) {
    const char *huge[] = {"2147483647", "2147483648",          "4294967296",
                          "4294967297", "9223372036854775807", "99999999999999999999999"};
    for (int i = 0; i < COUNT_OF(huge); i++) {
        timeout(huge[i]);
    }
    int short_one = timeout("5");
    check(await_message(&script)->session == short_one, "a short timer fires first");
}

CASE(negative_timeout_fires_at_once) {
    int session = timeout("-1");
    send_text(&script, &script, 0, "sent afterwards");
    check(await_message(&script)->session == session, "it is ahead of the next message");
}

enum { TIMERS_EACH = 50, SETTERS = 6 };
static int timers_set;

static void *set_timers(UNUSED void *argument) {
    for (int i = 0; i < TIMERS_EACH; i++) {
        skynet_timeout(script.handle, 20, ++timers_set);
    }
    return NULL;
}

// Each thread keeps its timers apart, and this one sets some between those of the others.
CASE(timers_set_on_different_threads_fire_in_order) {
    for (int i = 0; i < SETTERS; i++) {
        pthread_join(start_thread(set_timers, NULL), NULL);
        set_timers(NULL);
    }
    int in_order = 0;
    for (int session = 1; session <= timers_set; session++) {
        in_order += await_message(&script)->session == session;
    }
    check(in_order == timers_set, "they fire as they were set");
}

static struct actor sleepers[2];
static atomic_int sleepers_woken, first_woken;

static void note_waking(UNUSED struct actor *self, struct message *message) {
    if (sleepers_woken == 0) {
        first_woken = message->session;
    }
    count_up(&sleepers_woken);
}

static void *set_second_timer(UNUSED void *argument) {
    skynet_timeout(sleepers[1].handle, 20, 2);
    return NULL;
}

// The second thread has set far fewer timers than the first.
//@ set thread 1
CASE(timers_of_two_services_on_two_threads_fire_in_order) {
    for (int i = 0; i < COUNT_OF(sleepers); i++) {
        sleepers[i] = (struct actor){.label = "sleeper", .on_message = note_waking};
        launch(&sleepers[i]);
    }
    set_timers(NULL);
    skynet_timeout(sleepers[0].handle, 20, 1);
    pthread_join(start_thread(set_second_timer, NULL), NULL);
    await_count(&sleepers_woken, 2);
    check(first_woken == 1, "the one that was set first fires first");
}

static long centiseconds(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 100 + time.tv_nsec / 10000000;
}

// Kept on purpose. The wall clock cannot be stepped for one process, since the core reads it
// without the C library. cloudwu/skynet#871, cloudwu/skynet#1202, cloudwu/skynet#1207
CASE(clock_keeps_its_start_time_and_follows_the_monotonic_clock) {
    enum { ROUNDING = 2 };
    long start_time = atol(skynet_command(script.context, "STARTTIME", NULL));
    long outer = centiseconds(CLOCK_MONOTONIC), now = skynet_now();
    long inner = centiseconds(CLOCK_MONOTONIC);
    timeout("110"); // into another second
    await_message(&script);
    inner = centiseconds(CLOCK_MONOTONIC) - inner;
    now = skynet_now() - now;
    outer = centiseconds(CLOCK_MONOTONIC) - outer;
    check(inner - ROUNDING <= now && now <= outer + ROUNDING, "skynet_now keeps pace");
    check(atol(skynet_command(script.context, "STARTTIME", NULL)) == start_time, "STARTTIME stays");
}
