// The library's three skynet modules: `bench` starts a workload, `actor` is every service that a
// workload launches, and `quietlog` is the logger.
#include "bench.h"

#include <inttypes.h>

static const struct {
    const char *name;
    void (*start)(struct skynet_context *ctx);
} workloads[] = {
    {"ring", ring_start},
    {"fan_in", fan_in_start},
    {"fan_out", fan_out_start},
    {"launches", launches_start},
    {"timers", timers_start},
    {"log_lines", log_lines_start},
    {"blocks", blocks_start},
    {"footprint", footprint_start},
    {"paced", paced_start},
    {"idle", idle_start},
    {"busy_sender", busy_sender_start},
    {"lateness", lateness_start},
    {"fine_timer", fine_timer_start},
    {"tcp", tcp_start},
    {"udp", udp_start},
    {"tiers", tiers_start},
    {"tcp_beside_tiers", tcp_beside_tiers_start},
    {"log_delay", log_delay_start},
    {"datagrams", datagrams_start},
    {"read_burst", read_burst_start},
    {"busy_service", busy_service_start},
    {"used_memory", used_memory_start},
};

uint64_t first_tick;

CALLBACK(start_workload) {
    for (size_t i = 0; i < sizeof workloads / sizeof workloads[0]; i++) {
        if (strcmp(message, workloads[i].name) == 0) {
            workloads[i].start(ctx);
            return 0;
        }
    }
    fail("no C workload is named %s", (const char *)message);
}

// The workers start only after this returns, so the workload is set up in the first callback.
EXPORT int bench_init(void *instance UNUSED, struct skynet_context *ctx, const char *workload) {
    first_tick = skynet_now();
    skynet_callback(ctx, NULL, start_workload);
    const char *self = skynet_command(ctx, "REG", NULL);
    return skynet_sendname(ctx, 0, self, PTYPE_KICK, 0, (void *)workload, strlen(workload)) < 0;
}

// LAUNCH runs _create and _init on the caller's thread, which is how they get their arguments.
static _Thread_local struct {
    skynet_cb callback;
    struct actor *state;
} launching;

uint32_t service_launch(struct skynet_context *ctx, skynet_cb callback, struct actor *state) {
    launching.callback = callback;
    launching.state = state;
    const char *address = skynet_command(ctx, "LAUNCH", "actor");
    REQUIRE(address != NULL, "a launch failed");
    return (uint32_t)strtoul(address + 1, NULL, 16);
}

void service_name(struct skynet_context *ctx, const char *name, uint32_t handle) {
    char arguments[64];
    snprintf(arguments, sizeof arguments, "%s :%" PRIx32, name, handle);
    REQUIRE(skynet_command(ctx, "NAME", arguments) != NULL, "the name %s was refused", name);
}

EXPORT struct actor *actor_create(void) {
    return launching.state;
}

EXPORT int actor_init(struct actor *state, struct skynet_context *ctx, const char *text UNUSED) {
    skynet_callback(ctx, state, launching.callback);
    return 0;
}

EXPORT void actor_release(struct actor *state) {
    atomic_fetch_add(&state->released, 1);
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

// The stock logger makes a system call a line, which would be most of the cost of a launch on
// either core. This one keeps only the lines that could explain a failure, and answers a kick.
CALLBACK(log_quietly) {
    if (type == PTYPE_KICK)
        skynet_send(ctx, 0, source, PTYPE_ACK, session, NULL, 0);
    else if (type == PTYPE_TEXT && !starts_with(message, "LAUNCH ") &&
             !starts_with(message, "KILL "))
        fprintf(stderr, "[:%08" PRIx32 "] %.*s\n", source, (int)size, (const char *)message);
    return 0;
}

EXPORT int quietlog_init(void *instance UNUSED, struct skynet_context *ctx,
                         const char *file UNUSED) {
    skynet_callback(ctx, NULL, log_quietly);
    return 0;
}
