// Callers send bursts of numbered requests to mayflies, while they kill and launch others. Some
// leave the sending to a thread of their own. Each request that a send accepted must come back once
// and in order, as a reply or as a bounce.
#ifndef CALLS_H
#define CALLS_H

#include <pthread.h>
#include <semaphore.h>

#include "mayflies.h"

enum {
    CALLERS = 32,
    FOREIGN_THREADS = 4,
    LONGEST_BURST = 48,
    LONGEST_REQUEST = 300,
    BURSTS_PER_KILL = 8,
};

struct caller {
    struct actor actor;
    unsigned random;
    bool foreign;
    pthread_t thread;
    sem_t may_send;

    // The current burst. `outstanding` has one more while it is being sent.
    int slot;
    uint32_t target;
    bool refused, bounced;
    atomic_int outstanding;
    int last_sent, last_answered;
};

static struct caller callers[CALLERS];
static atomic_long replies, bounces, refusals, foreign_requests;

static int following(int session) {
    return session % INT32_MAX + 1;
}

static size_t write_request(char request[LONGEST_REQUEST], int session) {
    size_t size = session % LONGEST_REQUEST;
    memset(request, session, size);
    return size;
}

static void settle_one(struct caller *self) {
    if (--self->outstanding == 0) {
        prompt(&self->actor);
    }
}

static void send_burst(struct caller *self) {
    struct skynet_context *context = self->actor.context;
    for (int left = 1 + below(&self->random, LONGEST_BURST); left > 0; left--) {
        char request[LONGEST_REQUEST];
        int session = following(self->last_sent);
        size_t size = write_request(request, session);
        self->outstanding++;
        if (skynet_send(context, 0, self->target, PTYPE_TEXT, session, request, size) < 0) {
            self->outstanding--;
            self->refused = true;
            refusals++;
        } else {
            MUST(!self->refused, ":%x accepts nothing after a refusal", self->target);
            self->last_sent = session;
            foreign_requests += self->foreign;
        }
    }
    settle_one(self);
}

static void *send_bursts(void *caller) {
    struct caller *self = caller;
    while (sem_wait(&self->may_send) == 0 && self->outstanding > 0) {
        send_burst(self);
    }
    return NULL;
}

static void next_burst(struct caller *self) {
    if (stopping) {
        count_up(&stopped);
        return;
    }
    if (self->refused || self->bounced) {
        replace_mayfly(&self->actor, self->slot, &self->random);
    }
    if (below(&self->random, BURSTS_PER_KILL) == 0) {
        replace_mayfly(&self->actor, below(&self->random, MAYFLIES), &self->random);
    }
    self->slot = below(&self->random, MAYFLIES);
    self->target = mayflies[self->slot];
    self->refused = self->bounced = false;
    self->outstanding = 1;
    if (self->foreign) {
        sem_post(&self->may_send);
    } else {
        send_burst(self);
    }
}

static void on_caller_message(struct actor *actor, struct message *message) {
    struct caller *self = (struct caller *)actor;
    if (message->type == TYPE_NEXT) {
        next_burst(self);
        return;
    }
    int due = following(self->last_answered);
    MUST(self->outstanding > 0 && message->session == due && message->source == self->target,
         "session %d of :%x is answered next, not %d of :%x (type %d)", due, self->target,
         message->session, message->source, message->type);
    self->last_answered = due;
    if (message->type == PTYPE_ERROR) {
        self->bounced = true;
        bounces++;
    } else {
        char request[LONGEST_REQUEST];
        size_t size = write_request(request, due);
        MUST(!self->bounced, "no reply follows a bounce");
        MUST(message->size == size && memcmp(message->data, request, size) == 0, "replies match");
        replies++;
    }
    settle_one(self);
}

static void launch_callers(void) {
    for (int i = 0; i < CALLERS; i++) {
        callers[i].actor = (struct actor){"caller", .on_message = on_caller_message};
        callers[i].random = rand_r(&seed);
        callers[i].foreign = i < FOREIGN_THREADS;
        sem_init(&callers[i].may_send, 0, 0);
        launch(&callers[i].actor);
    }
}

static void begin_calls(void) {
    for (int slot = 0; slot < MAYFLIES; slot++) {
        replace_mayfly(&script, slot, &seed);
    }
    for (struct caller *caller = callers; caller < callers + CALLERS; caller++) {
        if (caller->foreign) {
            require(pthread_create(&caller->thread, NULL, send_bursts, caller) == 0, "a thread");
        }
        prompt(&caller->actor);
    }
}

// Call when every caller has stopped.
static void end_calls(void) {
    for (int i = 0; i < FOREIGN_THREADS; i++) {
        sem_post(&callers[i].may_send);
        pthread_join(callers[i].thread, NULL);
    }
    for (int slot = 0; slot < MAYFLIES; slot++) {
        put_mayfly(&script, slot, 0);
    }
}

#endif
