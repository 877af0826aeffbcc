// STAT cpu against the thread's own clock, for the shortest messages.
#include "faults.h"
#include "skynet_timer.h"

enum { MESSAGES = 5000000 };
static int served, rarity, extra_steps;
static double began, measured, reported;

static double thread_seconds(void) {
    return skynet_thread_time() / 1e6;
}

static int feed_self(struct skynet_context *context, UNUSED void *state, UNUSED int type,
                     UNUSED int session, UNUSED uint32_t source, UNUSED const void *message,
                     UNUSED size_t size) {
    static uint32_t self;
    if (served++ == 0) {
        self = skynet_current_handle();
        began = thread_seconds();
    }
    for (volatile int step = served % rarity == 0 ? extra_steps : 0; step > 0; step--) {
    }
    if (served < MESSAGES) {
        skynet_send(context, 0, self, PTYPE_TEXT, 0, NULL, 0);
    } else {
        measured = thread_seconds() - began;
        reported = atof(skynet_command(context, "STAT", "cpu"));
        skynet_send(context, 0, script.handle, PTYPE_TEXT, 0, NULL, 0);
    }
    return 0;
}

// One message in `one_in` takes `steps` more.
static void check_figure(int one_in, int steps) {
    static struct actor feeder = {.label = "feeder"};
    rarity = one_in;
    extra_steps = steps;
    launch(&feeder);
    skynet_callback(feeder.context, NULL, feed_self);
    send_text(&script, &feeder, 0, "begin");
    await_message(&script);
    check(reported > 0.75 * measured && reported < 1.25 * measured, "STAT cpu is within a quarter");
}

//@ set thread 1
//@ native
CASE(tiny_messages_are_billed_what_they_take) {
    check_figure(1, 0);
}

//@ set thread 1
//@ native
CASE(a_microsecond_among_tiny_messages_is_billed) {
    check_figure(20, 1000);
}
