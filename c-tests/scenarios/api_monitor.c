// skynet_monitor.h: a check that sees the same message twice flags its receiver.
//@ needs STAT
#include "scenario.h"
#include "skynet_monitor.h"
#include "skynet_server.h"

static struct skynet_monitor *monitor;

static void check_monitor(const char *when) {
    trace("check %s", when);
    skynet_monitor_check(monitor);
    trace_command(&script, "STAT", "endless");
    trace_logs();
}

void scenario(void) {
    monitor = skynet_monitor_new();
    check_monitor("before any message");
    skynet_monitor_trigger(monitor, logger.handle, script.handle);
    check_monitor("of a new message");
    check_monitor("of the same message");
    check_monitor("of the same message again");
    skynet_monitor_trigger(monitor, 0, 0);
    check_monitor("after it ended");
    check_monitor("while idle");
    skynet_monitor_delete(monitor);

    skynet_context_endless(NOBODY);
    skynet_context_endless(script.handle);
    trace_command(&script, "STAT", "endless");
    trace_command(&script, "STAT", "endless");
}
