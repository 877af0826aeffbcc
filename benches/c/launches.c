// Each of `services` parents keeps `tokens` children alive. A child answers one message and exits.
// With `names` above zero that many names stand registered, and each child is reached by a new one.
#include "bench.h"

#include <inttypes.h>

// One answer in this many goes by way of the logger. A core that leaves the LAUNCH and KILL lines
// queued up, and so unpaid for, is held back by that.
#define DETOUR_INTERVAL 64

static uint32_t parent_count, tokens, standing_names;
static struct actor *parents;

CALLBACK(child) {
    int sent = session % DETOUR_INTERVAL == 0
                   ? skynet_sendname(ctx, source, ".logger", PTYPE_KICK, session, NULL, 0)
                   : skynet_send(ctx, 0, source, PTYPE_ACK, session, NULL, 0);
    REQUIRE(sent >= 0, "a child's answer failed");
    skynet_command(ctx, "EXIT", NULL);
    return 0;
}

// The session is the child's handle, by which the parent knows that the right service answered.
static void launch_child(struct skynet_context *ctx, struct actor *actor) {
    uint32_t handle = service_launch(ctx, child, actor);
    uint32_t address = handle;
    if (standing_names > 0) {
        char name[sizeof ".ffffffff"];
        snprintf(name, sizeof name, ".%" PRIx32, handle);
        service_name(ctx, name, handle);
        address = skynet_queryname(ctx, name);
    }
    send_counted(ctx, actor, address, PTYPE_DATA, (int)handle, NULL, 0);
}

CALLBACK(parent) {
    struct actor *actor = self;
    if (type == PTYPE_KICK) {
        for (uint32_t i = 0; i < tokens; i++)
            launch_child(ctx, actor);
    } else {
        bool right_source = (uint32_t)session == source || session % DETOUR_INTERVAL == 0;
        REQUIRE(type == PTYPE_ACK && right_source, "a child did not answer");
        if (running())
            launch_child(ctx, actor);
    }
    count_one(&actor->received);
    return 0;
}

static bool all_children_released(void) {
    for (uint32_t i = 0; i < parent_count; i++) {
        if (count_of(&parents[i].released) != count_of(&parents[i].sent))
            return false;
    }
    return true;
}

void launches_start(struct skynet_context *ctx) {
    parent_count = setting(ctx, "services");
    tokens = setting(ctx, "tokens");
    standing_names = setting(ctx, "names");
    for (uint32_t i = 0; i < standing_names; i++) {
        char name[sizeof ".standing4294967295"];
        snprintf(name, sizeof name, ".standing%" PRIu32, i);
        REQUIRE(skynet_command(ctx, "REG", name) != NULL, "the name %s was refused", name);
    }
    parents = actors_launch_kicked(ctx, parent_count, parent);
    measure_start(ctx, (struct measurement){.settled = all_children_released});
}
