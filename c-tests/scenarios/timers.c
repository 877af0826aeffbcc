// TIMEOUT and skynet_timeout.
#include "scenario.h"
#include "skynet_timer.h"

static struct actor other = {.label = "other"};

static void await_ticks(int ticks) {
    uint64_t start = skynet_now();
    command(&script, "TIMEOUT", "%d", ticks);
    await_message(&script);
    trace("TIMEOUT %d is %s", ticks, skynet_now() >= start + ticks ? "not early" : "early");
}

void scenario(void) {
    trace_command(&script, "TIMEOUT", "100000");
    const char *immediate[] = {"0", "-1", "", "text", "0x10"};
    for (int i = 0; i < COUNT_OF(immediate); i++) {
        trace_command(&script, "TIMEOUT", immediate[i]);
    }
    trace_mail(&script);
    trace_command(&script, "TIMEOUT", " 1.9");
    trace_next(&script);

    launch(&other);
    trace("skynet_timeout at once: %d", skynet_timeout(other.handle, 0, 70));
    trace("skynet_timeout later: %d", skynet_timeout(other.handle, 2, 71));
    trace("for nobody at once: %d", skynet_timeout(NOBODY, 0, 72));
    trace("for nobody later: %d", skynet_timeout(NOBODY, 1, 73));
    trace_next(&other);
    trace_next(&other);

    await_ticks(1);
    await_ticks(7);
    trace_mail(&script);
}
