// The module `mayfly`: a service that echoes requests until it exits or is killed.
#ifndef MAYFLIES_H
#define MAYFLIES_H

#include "load.h"

enum { MAYFLIES = 64, MOST_REQUESTS_IN_A_LIFE = 400, MOST_TICKS_OF_ITS_TIMER = 5 };

struct mayfly {
    int requests_left;
    atomic_bool in_callback;
};

static _Atomic uint32_t mayflies[MAYFLIES];
static atomic_long launches, unreleased;

static int mayfly_callback(struct skynet_context *context, void *instance, int type, int session,
                           uint32_t source, const void *data, size_t size) {
    struct mayfly *self = instance;
    if (type != PTYPE_TEXT) {
        return 0;
    }
    MUST(!atomic_exchange(&self->in_callback, true), "a service runs one callback at a time");
    int hands_over = session % 2;
    int reply = PTYPE_RESPONSE | (hands_over ? PTYPE_TAG_DONTCOPY : 0);
    skynet_send(context, 0, source, reply, session, (void *)data, size);
    if (--self->requests_left == 0) {
        skynet_command(context, "EXIT", NULL);
    }
    self->in_callback = false;
    return hands_over;
}

EXPORT struct mayfly *mayfly_create(void) {
    launches++;
    unreleased++;
    return calloc(1, sizeof(struct mayfly));
}

// It takes a name and sets a timer, so that its death has both to clear up.
EXPORT int mayfly_init(struct mayfly *self, struct skynet_context *context, const char *requests) {
    char text[sizeof ".:ffffffff"];
    self->requests_left = atoi(requests);
    snprintf(text, sizeof text, ".%s", skynet_command(context, "REG", NULL));
    MUST(skynet_command(context, "REG", text) != NULL, "the name %s is free", text);
    snprintf(text, sizeof text, "%d", self->requests_left % (MOST_TICKS_OF_ITS_TIMER + 1));
    skynet_command(context, "TIMEOUT", text);
    skynet_callback(context, self, mayfly_callback);
    return 0;
}

EXPORT void mayfly_release(struct mayfly *self) {
    MUST(!self->in_callback, "a service is not released during its callback");
    free(self);
    unreleased--;
}

static void put_mayfly(struct actor *caller, int slot, uint32_t handle) {
    uint32_t displaced = atomic_exchange(&mayflies[slot], handle);
    if (displaced != 0) {
        command(caller, "KILL", ":%x", displaced);
    }
}

static void replace_mayfly(struct actor *caller, int slot, unsigned *random) {
    int requests = 1 + below(random, MOST_REQUESTS_IN_A_LIFE);
    const char *address = command(caller, "LAUNCH", "mayfly %d", requests);
    MUST(address != NULL, "LAUNCH succeeds");
    put_mayfly(caller, slot, strtoul(address + 1, NULL, 16));
}

#endif
