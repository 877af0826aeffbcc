// Services that set batches of timers. Each timer must fire once, not before its tick, and after
// every timer of the batch that was set earlier with no longer a delay.
#ifndef TIMERS_H
#define TIMERS_H

#include "load.h"

enum { SLEEPERS = 8, TIMERS_IN_A_BATCH = 100, MOST_TICKS = 12 };

struct sleeper {
    struct actor actor;
    unsigned random;
    uint64_t set_at;
    int first_session, pending;
    int delay[TIMERS_IN_A_BATCH];
    bool fired[TIMERS_IN_A_BATCH];
};

static struct sleeper sleepers[SLEEPERS];
static atomic_long timers_fired;

static void set_timers(struct sleeper *self) {
    if (stopping) {
        count_up(&stopped);
        return;
    }
    self->set_at = skynet_now();
    self->pending = TIMERS_IN_A_BATCH;
    for (int i = 0; i < TIMERS_IN_A_BATCH; i++) {
        self->delay[i] = below(&self->random, MOST_TICKS + 1);
        self->fired[i] = false;
        self->first_session = atoi(command(&self->actor, "TIMEOUT", "%d", self->delay[i])) - i;
    }
}

static void on_sleeper_message(struct actor *actor, struct message *message) {
    struct sleeper *self = (struct sleeper *)actor;
    if (message->type != TYPE_NEXT) {
        int timer = message->session - self->first_session;
        MUST(timer >= 0 && timer < TIMERS_IN_A_BATCH && !self->fired[timer], "a timer fires once");
        MUST(skynet_now() >= self->set_at + self->delay[timer], "a timer waits for its tick");
        for (int i = 0; i < timer; i++) {
            MUST(self->fired[i] || self->delay[i] > self->delay[timer], "timers fire in order");
        }
        self->fired[timer] = true;
        self->pending--;
        timers_fired++;
    }
    if (self->pending == 0) {
        set_timers(self);
    }
}

static void launch_sleepers(void) {
    for (int i = 0; i < SLEEPERS; i++) {
        sleepers[i].actor = (struct actor){"sleeper", .on_message = on_sleeper_message};
        sleepers[i].random = rand_r(&seed);
        launch(&sleepers[i].actor);
    }
}

static void begin_timers(void) {
    for (int i = 0; i < SLEEPERS; i++) {
        prompt(&sleepers[i].actor);
    }
}

#endif
