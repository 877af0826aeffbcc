// STAT cpu and STAT time are processor time: they follow the thread's CPU clock, not the wall's.
//@ needs STAT
//@ threads 8
#include <time.h>

#include "scenario.h"
#include "skynet_timer.h"

// The tolerance that the core promises, and an allowance for the dispatch around a callback.
static const double RELATIVE_ERROR = 0.15, ABSOLUTE_ERROR = 0.005;
static const double LONG_TURN = 0.06, SHORT_TURN = 0.0005;
enum { SHORT_TURNS = 120, SLEEP_MICROSECONDS = 100000 };

static atomic_int finished;

static double thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static void burn(double seconds) {
    double end = thread_seconds() + seconds;
    while (thread_seconds() < end) {
    }
}

static void check_near(double reported, double measured, const char *claim) {
    double margin = measured * RELATIVE_ERROR + ABSOLUTE_ERROR;
    bool near = reported > measured - margin && reported < measured + margin;
    check(near, claim);
    if (!near) {
        trace("reported %f s, measured %f s", reported, measured);
    }
}

static double stat_seconds(struct actor *self, const char *figure) {
    return atof(skynet_command(self->context, "STAT", figure));
}

static void work(struct actor *self, struct message *order) {
    static double used;
    double callback_start = thread_seconds();
    if (strcmp(order->data, "short") == 0) {
        burn(SHORT_TURN);
    } else if (strcmp(order->data, "long") == 0) {
        uint64_t start = skynet_thread_time();
        burn(LONG_TURN);
        usleep(SLEEP_MICROSECONDS);
        double time = stat_seconds(self, "time"), clock = (skynet_thread_time() - start) / 1e6;
        double turn = thread_seconds() - callback_start;
        check_near(time, turn, "STAT time is this callback's, without sleep");
        check_near(clock, turn, "skynet_thread_time agrees");
    } else {
        check_near(stat_seconds(self, "cpu"), used, order->data);
        count_up(&finished);
    }
    used += thread_seconds() - callback_start;
}

static struct actor worker = {.label = "worker", .on_message = work};

void scenario(void) {
    launch(&worker);
    for (int i = 0; i < SHORT_TURNS; i++) {
        send_text(&script, &worker, 0, "short");
    }
    send_text(&script, &worker, 0, "STAT cpu sums short callbacks");
    send_text(&script, &worker, 0, "long");
    send_text(&script, &worker, 0, "STAT cpu adds a long callback, without its sleep");
    await_count(&finished, 2);
    check(stat_seconds(&script, "cpu") < LONG_TURN, "the sender is not charged");
}
