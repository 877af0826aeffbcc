// Each of `services` services keeps `tokens` timers pending. A service has one delay, from 1 to
// `ticks`, so its timers must fire in the order of their sessions. With `formatted` it prints each
// delay and parses each session, as the Lua binding does; that takes longer than our core's part.
#include "bench.h"

#include <inttypes.h>

typedef char delay_text[sizeof "4294967295"];

static uint32_t tokens, longest_delay;
static bool formatted;
static delay_text *delay_texts;

// Only the first timer of each lap is held against the clock, since reading it is not free. Laps
// are added up from the node's start: after a stall the C core's clock is ahead of its wheel, so a
// single delay can look short.
static void start_timer(struct skynet_context *ctx, struct actor *actor) {
    uint32_t delay = 1 + actor->index % longest_delay;
    if (actor->inflow.in_batch == 0)
        actor->due += delay;
    if (++actor->inflow.in_batch == tokens)
        actor->inflow.in_batch = 0;
    count_one(&actor->sent);
    if (formatted)
        set_timeout(ctx, delay);
    else
        REQUIRE(skynet_command(ctx, "TIMEOUT", delay_texts[delay - 1]) != NULL, "TIMEOUT failed");
}

CALLBACK(sleeper) {
    struct actor *actor = self;
    if (type == PTYPE_KICK) {
        actor->due = first_tick;
        for (uint32_t i = 0; i < tokens; i++)
            start_timer(ctx, actor);
    } else {
        uint32_t expected = ++actor->inflow.expected;
        REQUIRE(type == PTYPE_RESPONSE && (uint32_t)session == expected,
                "timer %d fired in place of %" PRIu32, session, expected);
        if (running()) {
            REQUIRE(actor->inflow.in_batch > 0 || skynet_now() >= actor->due,
                    "a timer fired early");
            start_timer(ctx, actor);
        }
    }
    count_one(&actor->received);
    return 0;
}

void timers_start(struct skynet_context *ctx) {
    tokens = setting(ctx, "tokens");
    longest_delay = setting(ctx, "ticks");
    REQUIRE(longest_delay > 0, "ticks must be 1 or more");
    formatted = setting(ctx, "formatted");
    delay_texts = allocate(longest_delay * sizeof(delay_text));
    for (uint32_t i = 0; i < longest_delay; i++)
        snprintf(delay_texts[i], sizeof(delay_text), "%" PRIu32, i + 1);
    actors_launch_kicked(ctx, setting(ctx, "services"), sleeper);
    measure_start(ctx, (struct measurement){0});
}
