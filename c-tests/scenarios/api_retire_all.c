// skynet_handle_retireall ends the node, and a reserved service does not keep it running.
#include "scenario.h"
#include "skynet_handle.h"
#include "skynet_server.h"

static struct actor ordinary = {.label = "ordinary"};
static struct actor reserved = {.label = "reserved"};

static void trace_at_exit(void) {
    trace("at exit, released: ordinary %d, reserved %d", ordinary.released, reserved.released);
}

void scenario(void) {
    static atomic_int never;
    launch(&ordinary);
    launch(&reserved);
    trace("services: %d", skynet_context_total());
    skynet_context_reserve(reserved.context);
    trace("after reserving one: %d", skynet_context_total());
    send_text(&script, &reserved, 0, "it still runs");
    trace_mail(&reserved);

    atexit(trace_at_exit);
    skynet_handle_retireall();
    trace("send afterwards: %d", send_text(&script, &reserved, 0, "gone"));
    await_count(&never, 1); // keeps the script from reaching its ABORT
}
