// The services of the tiers (see tiers.h), and what they report.
#include "tiers.h"

#include <inttypes.h>

#include "skynet_socket.h"

static struct tier *tiers;
static uint32_t tier_count;

static void send_request(struct skynet_context *ctx, struct actor *actor, const struct tier *to,
                         struct request request) {
    uint32_t handle = actor_for_key(to, request.key)->handle;
    send_counted(ctx, actor, handle, PTYPE_DATA, 0, &request, sizeof request);
}

// Returns when it ended.
static int64_t work(const struct tier *tier, int64_t began) {
    // After the window a backlog is only counted, so that an overloaded run ends soon.
    if (!running() || tier->compute_us + tier->block_us == 0)
        return began;
    if (tier->compute_us > 0)
        spin_ns(CLOCK_THREAD_CPUTIME_ID, tier->compute_us * NS_PER_US);
    if (tier->block_us > 0)
        sleep_ns(tier->block_us * NS_PER_US);
    return clock_ns(CLOCK_MONOTONIC);
}

static void serve(struct skynet_context *ctx, struct actor *actor, struct request request) {
    struct member *member = actor->state;
    const struct tier *tier = member->tier;
    int64_t began = clock_ns(CLOCK_MONOTONIC);
    // Goes on after the window closes: a starved service gets its mail only then.
    if (window_opened)
        histogram_record(&member->waits, began - request.ready_ns);
    int64_t ended = work(tier, began);
    member->served += in_window();

    for (uint32_t i = 0; tier->notify != NULL && i < tier->notifications; i++)
        send_request(ctx, actor, tier->notify, (struct request){ended, request.key + i});
    bool starts_lap = tier->source == FROM_LOOP;
    request.ready_ns = starts_lap ? ended : request.ready_ns + (ended - began);
    if (tier->next != NULL && (running() || !starts_lap))
        send_request(ctx, actor, tier->next, request);
}

// Keeps to the schedule, so a core with late timers gets no less work.
static void set_timer(struct skynet_context *ctx, struct actor *actor, uint64_t due) {
    uint64_t now = skynet_now();
    actor->due = due;
    count_one(&actor->sent);
    set_timeout(ctx, due > now ? (uint32_t)(due - now) : 0);
}

static void serve_frame(struct skynet_context *ctx, struct actor *actor) {
    struct member *member = actor->state;
    uint64_t key = member->frame.key;
    // Connections are accepted in any order, so the first key says which one this is.
    REQUIRE(member->next_key > 0 ? key == member->next_key : key < member->tier->services,
            "request %" PRIu64 " is out of order on its socket", key);
    member->next_key = key + member->tier->services;
    serve(ctx, actor, member->frame);
    count_one(&actor->received);
}

static void read_frames(struct skynet_context *ctx, struct actor *actor,
                        const struct skynet_socket_message *event) {
    if (event->type == SKYNET_SOCKET_TYPE_CONNECT)
        return;
    REQUIRE(event->type == SKYNET_SOCKET_TYPE_DATA, "socket event %d", event->type);
    struct member *member = actor->state;
    const uint32_t header = sizeof member->frame, whole = header + member->tier->payload;
    for (uint32_t offset = 0, size = (uint32_t)event->ud; offset < size;) {
        bool in_header = member->frame_bytes < header;
        uint32_t wanted = (in_header ? header : whole) - member->frame_bytes;
        uint32_t taken = wanted < size - offset ? wanted : size - offset;
        if (in_header)
            memcpy((char *)&member->frame + member->frame_bytes, event->buffer + offset, taken);
        offset += taken;
        member->frame_bytes = (member->frame_bytes + taken) % whole;
        if (member->frame_bytes == 0)
            serve_frame(ctx, actor);
    }
    free(event->buffer);
}

static void start_source(struct skynet_context *ctx, struct actor *actor, const struct tier *tier) {
    if (tier->source == FROM_LOOP) {
        for (uint64_t token = 0; token < tier->tokens; token++) {
            uint64_t key = actor->index + token * tier->services;
            send_request(ctx, actor, tier, (struct request){clock_ns(CLOCK_MONOTONIC), key});
        }
    } else if (tier->source == FROM_TIMER) {
        set_timer(ctx, actor, skynet_now() + 1 + actor->index % tier->ticks);
    } else if (tier->source == FROM_SOCKET) {
        REQUIRE(skynet_socket_connect(ctx, HOST, tier->port) >= 0, "cannot connect");
    }
}

CALLBACK(tier_service) {
    struct actor *actor = self;
    const struct tier *tier = ((struct member *)actor->state)->tier;
    if (type == PTYPE_SOCKET) {
        read_frames(ctx, actor, message);
        return 0;
    }
    if (type == PTYPE_KICK) {
        start_source(ctx, actor, tier);
    } else if (type == PTYPE_RESPONSE) {
        serve(ctx, actor, (struct request){tick_start_ns(actor->due), actor->index});
        if (running())
            set_timer(ctx, actor, actor->due + tier->ticks);
    } else {
        struct request request;
        REQUIRE(size >= sizeof request, "a request arrived as %zu bytes", size);
        memcpy(&request, message, sizeof request);
        REQUIRE(actor_for_key(tier, request.key) == actor, "a request reached the wrong service");
        serve(ctx, actor, request);
    }
    count_one(&actor->received);
    return 0;
}

static void launch_services(struct skynet_context *ctx, struct tier *tier) {
    tier->actors = actors_launch(ctx, tier->services, tier_service);
    struct member *members = allocate(tier->services * sizeof *members);
    for (uint32_t i = 0; i < tier->services; i++) {
        members[i].tier = tier;
        tier->actors[i].state = &members[i];
    }
}

static void start_tier(struct skynet_context *ctx, struct tier *tier) {
    if (tier->source == FROM_THREAD || tier->source == FROM_SOCKET)
        arrivals_start(ctx, tier);
    if (tier->source == FROM_TIMER) {
        REQUIRE(tier->ticks > 0, "tier %s needs ticks", tier->name);
        ticks_calibrate();
    }
    for (uint32_t i = 0; i < tier->services; i++)
        actor_kick(ctx, &tier->actors[i]);
}

void tiers_launch(struct skynet_context *ctx) {
    tiers = tiers_read(ctx, &tier_count);
    for (uint32_t i = 0; i < tier_count; i++)
        launch_services(ctx, &tiers[i]);
    // Loops start last: they can take every worker, and would hold up the start of the others.
    for (int loops = 0; loops <= 1; loops++) {
        for (uint32_t i = 0; i < tier_count; i++) {
            if ((tiers[i].source == FROM_LOOP) == loops)
                start_tier(ctx, &tiers[i]);
        }
    }
}

static void describe_tier(FILE *result, const struct tier *tier, double seconds) {
    struct histogram waits = {0};
    uint64_t served = 0;
    double worst_p99 = 0;
    for (uint32_t i = 0; i < tier->services; i++) {
        const struct member *member = tier->actors[i].state;
        double p99 = histogram_percentile(&member->waits, 99);
        worst_p99 = p99 > worst_p99 ? p99 : worst_p99;
        histogram_merge(&waits, &member->waits);
        served += member->served;
    }
    const char *name = tier->name;
    fprintf(result, " %s.rate=%g", name, (double)served / seconds);
    fprintf(result, " %s.arrivals=%g", name, (double)tier->arrivals / seconds);
    fprintf(result, " %s.p50=%g", name, histogram_percentile(&waits, 50));
    fprintf(result, " %s.p99=%g", name, histogram_percentile(&waits, 99));
    fprintf(result, " %s.worst_p99=%g", name, worst_p99);
}

static void report(struct window window) {
    char *text;
    size_t size;
    FILE *result = open_memstream(&text, &size);
    REQUIRE(result != NULL, "out of memory");
    for (uint32_t i = 0; i < tier_count; i++)
        describe_tier(result, &tiers[i], window.seconds);
    fclose(result);
    finish("cpu=%g%s", window.processor_seconds / window.seconds, text);
}

void tiers_start(struct skynet_context *ctx) {
    tiers_launch(ctx);
    measure_start(ctx, (struct measurement){.report = report});
}
