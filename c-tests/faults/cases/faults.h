// What every file of cases uses, on top of the C harness's support code. A file is one module.
#ifndef FAULTS_H
#define FAULTS_H

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

#include "skynet_env.h"
#include "sockets.h"

// A script that the runner finds and runs in a node of its own. It must make a `check`.
#define CASE(name) EXPORT void case_##name(void)
// A script that is run, and judged, by a Python case.
#define STAGE(name) CASE(name)

enum {
    POLL_MICROSECONDS = 2000,
    // Half a minute of polls. Only a fault should use them all.
    MOST_POLLS = 15000,
};

// For a state that no event announces. It keeps the script's worker busy.
#define CHECK_EVENTUALLY(condition, claim)                                                         \
    do {                                                                                           \
        int polls = 0;                                                                             \
        while (!(condition) && ++polls < MOST_POLLS) {                                             \
            usleep(POLL_MICROSECONDS);                                                             \
        }                                                                                          \
        check(polls < MOST_POLLS, claim);                                                          \
    } while (0)

void scenario(void) {
    char symbol[256];
    snprintf(symbol, sizeof symbol, "case_%s", skynet_getenv("case"));
    void (*run)(void) = dlsym(RTLD_DEFAULT, symbol);
    require(run != NULL, "finding the case");
    run();
    trace("finished");
}

static inline void skip_case(const char *reason) {
    trace("SKIP: %s", reason);
    _exit(EXIT_SUCCESS);
}

// 0 if it is not set.
static inline int number_setting(const char *key) {
    const char *text = skynet_getenv(key);
    return text ? atoi(text) : 0;
}

static inline pthread_t start_thread(void *(*work)(void *), void *argument) {
    pthread_t thread;
    require(pthread_create(&thread, NULL, work, argument) == 0, "pthread_create");
    return thread;
}

// ---- Services

// The module `plain` reads no mail and keeps nothing, so it suits launches in bulk.
EXPORT int plain_init(UNUSED void *instance, UNUSED struct skynet_context *context,
                      UNUSED const char *parameter) {
    return 0;
}

// The new service's handle, or 0.
static inline uint32_t launch_module(struct actor *parent, const char *line) {
    const char *address = skynet_command(parent->context, "LAUNCH", line);
    return address ? strtoul(address + 1, NULL, 16) : 0;
}

static inline void ignore(UNUSED struct actor *self, UNUSED struct message *message) {}

static inline void kill_and_await(struct actor *actor) {
    int released = actor->released;
    command_on(&script, "KILL", actor);
    await_count(&actor->released, released + 1);
}

static atomic_int stalls_begun, stalls_ended;
static void (*handler_after_stall)(struct actor *, struct message *);

static inline void stay_in_callback(struct actor *self, UNUSED struct message *message) {
    self->on_message = handler_after_stall;
    int this_stall = stalls_begun + 1;
    count_up(&stalls_begun);
    block_until(&stalls_ended, this_stall);
}

// Keeps an actor in a callback, so that its mail piles up. One actor at a time.
static inline void stall(struct actor *actor) {
    int begun = stalls_begun;
    settle(actor);
    handler_after_stall = actor->on_message;
    actor->on_message = stay_in_callback;
    send_text(&script, actor, 0, "stall");
    await_count(&stalls_begun, begun + 1);
}

static inline void end_stall(void) {
    stalls_ended++;
}

// Empties the log, and counts its lines that hold `words`.
static inline int take_log_lines(const char *words) {
    int found = 0;
    settle(&logger);
    while (logger.inbox_length > 0) {
        found += strstr(await_message(&logger)->data, words) != NULL;
    }
    return found;
}

#endif
