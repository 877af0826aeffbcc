// What the soak's loads share. The harness builds a module from one file, so each load is a header
// of node.c.
#ifndef LOAD_H
#define LOAD_H

#include "scenario.h"

// A service's message to itself, or the script's to it: do the next piece of work.
enum { TYPE_NEXT = 100 };

// The call and timer loads go on until this is set. Each service then counts `stopped` up.
static atomic_bool stopping;
static atomic_int stopped;

static unsigned seed;

// From 0 to `limit` - 1.
static int below(unsigned *random, int limit) {
    return rand_r(random) % limit;
}

static void prompt(struct actor *actor) {
    skynet_send(NULL, actor->handle, actor->handle, TYPE_NEXT, 0, NULL, 0);
}

// Ends the node unless the claim holds.
#define MUST(holds, ...)                   \
    do {                                   \
        if (!(holds)) {                    \
            trace("UNTRUE: " __VA_ARGS__); \
            _exit(EXIT_FAILURE);           \
        }                                  \
    } while (0)

#endif
