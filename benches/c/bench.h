// What the C workloads share. They use only skynet's public API, so one build runs on either core.
#ifndef BENCH_H
#define BENCH_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "skynet.h"

#define EXPORT __attribute__((visibility("default")))
#define UNUSED __attribute__((unused))

// Defines a service callback. `self` is the state that was given to service_launch.
#define CALLBACK(name)                                                                             \
    static int name(struct skynet_context *ctx UNUSED, void *self UNUSED, int type UNUSED,         \
                    int session UNUSED, uint32_t source UNUSED, const void *message UNUSED,        \
                    size_t size UNUSED)

#define REQUIRE(condition, ...)                                                                    \
    do {                                                                                           \
        if (__builtin_expect(!(condition), 0))                                                     \
            fail(__VA_ARGS__);                                                                     \
    } while (0)

// Message types of our own, above skynet's.
enum { PTYPE_KICK = 32, PTYPE_DATA, PTYPE_ACK };

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_TICK INT64_C(10000000)
#define NS_PER_SECOND INT64_C(1000000000)

// The receiving end of a flow of messages from one sender.
struct inflow {
    // The sequence number that the next message must carry.
    uint32_t expected;
    // How much of the present batch has arrived.
    uint32_t in_batch;
};

// A measured service. It alone writes its cache line, so counting is a plain store; the thread that
// measures reads the counts at the two ends of the window.
struct actor {
    _Alignas(64) _Atomic uint64_t sent;
    // Raised after the sends that it caused, so equal totals mean that nothing is in flight.
    _Atomic uint64_t received;
    // Services that were launched with this state and have been released.
    _Atomic uint64_t released;
    uint32_t handle;
    uint32_t index;
    uint32_t peer;
    struct inflow inflow;
    // The sequence number of the next message to send.
    uint32_t sequence;
    // The tick before which the timers now pending must not fire.
    uint64_t due;
    // For a workload that needs more than these fields.
    void *state;
};

static inline uint64_t count_of(const _Atomic uint64_t *counter) {
    return atomic_load_explicit(counter, memory_order_acquire);
}

static inline void count_one(_Atomic uint64_t *counter) {
    uint64_t count = atomic_load_explicit(counter, memory_order_relaxed);
    atomic_store_explicit(counter, count + 1, memory_order_release);
}

// Only a core that lost a message or hangs should reach this, even on a loaded machine.
#define PATIENCE_NS (30 * NS_PER_SECOND)

// support.c
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void finish(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *text_setting(struct skynet_context *ctx, const char *key);
uint32_t parse_count(const char *key, const char *text);
uint32_t setting(struct skynet_context *ctx, const char *key);
void *allocate(size_t size);
int64_t clock_ns(clockid_t clock);
void sleep_ns(int64_t duration);
void spin_ns(clockid_t clock, int64_t duration);
void thread_start(void *(*body)(void *), void *argument);
int set_timeout(struct skynet_context *ctx, uint32_t ticks);

// modules.c
// skynet_now() before the node's threads started.
extern uint64_t first_tick;
uint32_t service_launch(struct skynet_context *ctx, skynet_cb callback, struct actor *state);
void service_name(struct skynet_context *ctx, const char *name, uint32_t handle);

// loopback.c
#define HOST "127.0.0.1"
// Linux's default ceiling.
#define BACKLOG 4096
// These are plain sockets, for the threads that stand for a node's peers. `type` is socket(2)'s.
int loopback_bind(int type, int *port);
int loopback_free_port(int type);
int loopback_connect(int type, int port);

// measure.c
struct window {
    double seconds;
    // What the whole process used.
    double processor_seconds;
};
struct measurement {
    // Whether the workload calls record_sample, so that the result has percentiles.
    bool sampled;
    // Optional: a further condition that must come true after the last message.
    bool (*settled)(void);
    // Optional: ends the run with `finish`, in place of the usual result.
    void (*report)(struct window window);
};
extern atomic_bool window_opened;
// Written once, when the window closes: workloads then start nothing new.
extern atomic_bool window_closed;
struct actor *actors_launch(struct skynet_context *ctx, uint32_t count, skynet_cb callback);
// Sends PTYPE_KICK, which the actor counts as received. Only before measure_start.
void actor_kick(struct skynet_context *ctx, struct actor *actor);
struct actor *actors_launch_kicked(struct skynet_context *ctx, uint32_t count, skynet_cb callback);
// Counts for a foreign thread, and gives its messages a source.
struct actor *actor_for_thread(struct skynet_context *ctx);
void measure_start(struct skynet_context *ctx, struct measurement how);
void record_sample(int64_t nanoseconds);

static inline bool running(void) {
    return !atomic_load_explicit(&window_closed, memory_order_relaxed);
}

static inline bool in_window(void) {
    return atomic_load_explicit(&window_opened, memory_order_relaxed) && running();
}

static inline void send_counted(struct skynet_context *ctx, struct actor *actor, uint32_t to,
                                int type, int session, const void *message, size_t size) {
    count_one(&actor->sent);
    REQUIRE(skynet_send(ctx, 0, to, type, session, (void *)message, size) >= 0, "a send failed");
}

// The bytes that messages carry: `payload` of them, or NULL for none.
struct payload {
    const uint8_t *bytes;
    size_t size;
};
struct payload payload_make(struct skynet_context *ctx);

// Comparing every large payload would cost as much as sending it.
#define PAYLOAD_CHECK_INTERVAL 64

// Checks the size always, and the bytes of a sample and of all that is left when the window closes.
static inline void payload_check(const struct payload *payload, uint32_t sequence,
                                 const void *message, size_t size) {
    REQUIRE(size == payload->size, "a payload of %zu bytes arrived as %zu", payload->size, size);
    if ((sequence % PAYLOAD_CHECK_INTERVAL == 0 || !running()) && size > 0)
        REQUIRE(memcmp(message, payload->bytes, size) == 0, "a payload's bytes changed");
}

// The workloads. Each reads its settings from the node's config.
void ring_launch(struct skynet_context *ctx);
void ring_start(struct skynet_context *ctx);
void fan_in_start(struct skynet_context *ctx);
void fan_out_start(struct skynet_context *ctx);
void launches_start(struct skynet_context *ctx);
void timers_start(struct skynet_context *ctx);
void log_lines_start(struct skynet_context *ctx);
void blocks_start(struct skynet_context *ctx);
void footprint_start(struct skynet_context *ctx);
void paced_start(struct skynet_context *ctx);
void idle_start(struct skynet_context *ctx);
void busy_sender_start(struct skynet_context *ctx);
void lateness_start(struct skynet_context *ctx);
void fine_timer_start(struct skynet_context *ctx);
void tcp_start(struct skynet_context *ctx);
void udp_start(struct skynet_context *ctx);
void tiers_launch(struct skynet_context *ctx);
void tiers_start(struct skynet_context *ctx);
void tcp_beside_tiers_start(struct skynet_context *ctx);
void log_delay_start(struct skynet_context *ctx);
void datagrams_start(struct skynet_context *ctx);
void read_burst_start(struct skynet_context *ctx);
void busy_service_start(struct skynet_context *ctx);
void used_memory_start(struct skynet_context *ctx);

#endif
