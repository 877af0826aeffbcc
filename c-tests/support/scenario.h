// What every scenario uses. A scenario is a straight-line script that runs inside the callback of
// the service `script`. A function that waits returns from that callback and carries on in a later
// one, so whatever the script does between two waits happens within a single callback.
#ifndef SCENARIO_H
#define SCENARIO_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "skynet.h"

#define EXPORT __attribute__((visibility("default")))
#define UNUSED __attribute__((unused))
#define PRINTF_LIKE(at) __attribute__((format(printf, at, at + 1)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof(*(array))))

// A local handle, on the default harbor, that no scenario launches enough services to reach.
#define NOBODY 0x01fffff0u

// Each scenario defines this. The node is aborted when it returns.
void scenario(void);

// ---- Services

struct message {
    int type;
    int session;
    uint32_t source;
    void *data;
    size_t size;
    bool kept; // set by on_message to take the payload from the core
    struct message *next;
};

// A service of the module `actor`. A scenario sets the label and any of the hooks.
struct actor {
    const char *label;
    int (*on_init)(struct actor *self);
    void (*on_message)(struct actor *self, struct message *message); // the default is `record`
    void (*on_signal)(struct actor *self, int signal);
    void (*on_release)(struct actor *self);

    struct skynet_context *context;
    uint32_t handle;
    atomic_int released;
    atomic_int pings_answered;
    atomic_int inbox_length;
    struct message *inbox_first, *inbox_last;
};

extern struct actor script, logger;

// Launches `actor` on behalf of `parent` and returns LAUNCH's result.
const char *launch_from(struct actor *parent, struct actor *actor);
void launch(struct actor *actor);
// Runs a command whose parameter is formatted; `command_on` passes the target's `:hex` address.
const char *command(struct actor *caller, const char *name, const char *format, ...) PRINTF_LIKE(3);
const char *command_on(struct actor *caller, const char *name, const struct actor *target);
// Sends a copy of `text` as PTYPE_TEXT.
int send_text(struct actor *from, const struct actor *to, int session, const char *text);
// Puts a copy of the message in the actor's inbox, for the script to read.
void record(struct actor *self, struct message *message);
// The callback that every actor starts with; its user data is the actor.
int actor_callback(struct skynet_context *context, void *actor, int type, int session,
                   uint32_t source, const void *data, size_t size);

// ---- Waiting. Only the script may call the `await_` functions and `settle`.

// Adds one and wakes the script; any thread may call it.
void count_up(atomic_int *counter);
void await_count(atomic_int *counter, int target);
// Like await_count, but keeps the callback, and so its worker, busy. For any thread.
void block_until(atomic_int *counter, int target);
// Takes the oldest message of the actor's inbox. It is valid until the next one is taken.
struct message *await_message(struct actor *actor);
// Returns when the actor has handled everything that was in its mailbox.
void settle(struct actor *actor);
// Settles the actor and empties its inbox.
void forget_mail(struct actor *actor);

// ---- The trace

// Prints a line. An actor's handle or an alias that follows a colon is replaced by its label.
void trace(const char *format, ...) PRINTF_LIKE(1);
void trace_alias(const char *word, const char *label);
// Traces a claim that must hold on every core.
void check(bool holds, const char *claim);
// Ends the process if the scenario's own set-up failed.
void require(bool holds, const char *what);
// Bytes as a C literal, or NULL. The last few results stay valid.
const char *quoted_bytes(const void *bytes, size_t size);
const char *quoted(const char *text);
void trace_command(struct actor *caller, const char *name, const char *parameter);
void trace_message(const struct actor *receiver, const struct message *message);
// Waits for the actor's next message and traces it.
void trace_next(struct actor *actor);
// Settles the actor and traces its whole inbox, or that it is empty.
void trace_mail(struct actor *actor);
// Traces the log so far, without the `error: ` that only some releases put before a line.
void trace_logs(void);

#endif
