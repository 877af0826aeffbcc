// Measures a window of a running workload from a thread of its own, so that the figures depend on
// neither the core's timers nor its scheduler, and then checks that every message arrived.
#include "bench.h"

#include <inttypes.h>

// Limits of the static tables. Pages that are not used cost nothing.
#define MAX_ACTORS (1u << 20)
#define MAX_SAMPLES (1u << 22)
#define POLL_NS (2 * NS_PER_MS)

_Alignas(64) atomic_bool window_opened, window_closed;

static struct actor actors[MAX_ACTORS];
static uint64_t received_before[MAX_ACTORS];
static uint32_t actor_count;
static uint64_t kicks;

static struct measurement measurement;
static int64_t warm_up_ns, window_ns;

static int64_t samples[MAX_SAMPLES];
static _Alignas(64) _Atomic uint64_t sample_count;

struct actor *actors_launch(struct skynet_context *ctx, uint32_t count, skynet_cb callback) {
    REQUIRE(count <= MAX_ACTORS - actor_count, "at most %u services can be measured", MAX_ACTORS);
    struct actor *launched = &actors[actor_count];
    actor_count += count;
    for (uint32_t i = 0; i < count; i++) {
        launched[i].index = i;
        launched[i].handle = service_launch(ctx, callback, &launched[i]);
    }
    return launched;
}

void actor_kick(struct skynet_context *ctx, struct actor *actor) {
    kicks++;
    REQUIRE(skynet_send(ctx, 0, actor->handle, PTYPE_KICK, 0, NULL, 0) >= 0, "a kick failed");
}

struct actor *actors_launch_kicked(struct skynet_context *ctx, uint32_t count, skynet_cb callback) {
    struct actor *launched = actors_launch(ctx, count, callback);
    for (uint32_t i = 0; i < count; i++)
        actor_kick(ctx, &launched[i]);
    return launched;
}

CALLBACK(refuse_mail) {
    fail("a thread's stand-in got a message of type %d", type);
}

struct actor *actor_for_thread(struct skynet_context *ctx) {
    return actors_launch(ctx, 1, refuse_mail);
}

// Goes on after the window closes: the slowest messages are the ones that arrive then.
void record_sample(int64_t nanoseconds) {
    if (!atomic_load(&window_opened))
        return;
    uint64_t slot = atomic_fetch_add(&sample_count, 1);
    REQUIRE(slot < MAX_SAMPLES, "more than %u samples; shorten the run", MAX_SAMPLES);
    samples[slot] = nanoseconds;
}

static uint64_t total_received(void) {
    uint64_t total = 0;
    for (uint32_t i = 0; i < actor_count; i++)
        total += count_of(&actors[i].received);
    return total;
}

static int64_t in_flight(void) {
    // Received is read first: a message sent in between can then only keep us waiting.
    uint64_t received = total_received();
    uint64_t sent = kicks;
    for (uint32_t i = 0; i < actor_count; i++)
        sent += count_of(&actors[i].sent);
    return (int64_t)(sent - received);
}

struct reading {
    int64_t wall_ns, processor_ns;
    // Since the reading before.
    uint64_t messages;
    uint32_t starved_actors;
};

static struct reading take_reading(void) {
    struct reading reading = {0};
    int64_t began = clock_ns(CLOCK_MONOTONIC);
    for (uint32_t i = 0; i < actor_count; i++) {
        uint64_t received = count_of(&actors[i].received);
        reading.messages += received - received_before[i];
        reading.starved_actors += received == received_before[i];
        received_before[i] = received;
    }
    reading.wall_ns = (began + clock_ns(CLOCK_MONOTONIC)) / 2;
    reading.processor_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    return reading;
}

// On a loaded machine a short window can be empty; it is then stretched.
static bool has_progressed(void) {
    if (measurement.sampled)
        return count_of(&sample_count) > 0;
    for (uint32_t i = 0; i < actor_count; i++) {
        if (count_of(&actors[i].received) != received_before[i])
            return true;
    }
    return actor_count == 0;
}

static bool has_drained(void) {
    return in_flight() == 0;
}

static bool comes_true(bool (*condition)(void)) {
    int64_t deadline = clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
    while (!condition()) {
        if (clock_ns(CLOCK_MONOTONIC) > deadline)
            return false;
        sleep_ns(POLL_NS);
    }
    return true;
}

static int compare_samples(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static _Noreturn void report(struct reading first, struct reading last) {
    double wall_ns = (double)(last.wall_ns - first.wall_ns);
    double cpu = (double)(last.processor_ns - first.processor_ns) / wall_ns;
    if (measurement.report != NULL) {
        double seconds = wall_ns / NS_PER_SECOND;
        measurement.report((struct window){seconds, cpu * seconds});
    }
    if (measurement.sampled) {
        uint64_t count = count_of(&sample_count);
        qsort(samples, count, sizeof samples[0], compare_samples);
        finish("p50=%g p99=%g samples=%" PRIu64 " cpu=%g",
               (double)samples[count / 2] / NS_PER_SECOND,
               (double)samples[count * 99 / 100] / NS_PER_SECOND, count, cpu);
    }
    finish("rate=%g cpu=%g starved=%g", (double)last.messages * NS_PER_SECOND / wall_ns, cpu,
           actor_count > 0 ? (double)last.starved_actors / actor_count : 0);
}

static void *measure(void *argument UNUSED) {
    sleep_ns(warm_up_ns);
    struct reading first = take_reading();
    atomic_store(&window_opened, true);
    sleep_ns(window_ns);
    REQUIRE(comes_true(has_progressed), "the workload stands still");
    struct reading last = take_reading();
    atomic_store(&window_closed, true);

    REQUIRE(comes_true(has_drained), "%" PRId64 " more messages were sent than arrived",
            in_flight());
    if (measurement.settled != NULL)
        REQUIRE(comes_true(measurement.settled), "the workload's final check never came true");
    report(first, last);
}

void measure_start(struct skynet_context *ctx, struct measurement how) {
    measurement = how;
    warm_up_ns = setting(ctx, "warm_up_ms") * NS_PER_MS;
    window_ns = setting(ctx, "window_ms") * NS_PER_MS;
    thread_start(measure, NULL);
}

void idle_start(struct skynet_context *ctx) {
    measure_start(ctx, (struct measurement){0});
}
