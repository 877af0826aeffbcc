// skynet_handle.h works on the same table as the commands and the scheduler.
#include "scenario.h"
#include "skynet_handle.h"
#include "skynet_server.h"

enum { MANY = 200 };

static struct actor target = {.label = "target"};
static struct actor crowd[MANY];

static void grow_the_table(void) {
    int rising = 0, found = 0;
    uint32_t previous = target.handle;
    for (int i = 0; i < MANY; i++) {
        crowd[i].label = "crowd";
        launch(&crowd[i]);
        rising += crowd[i].handle > previous && crowd[i].handle >> HANDLE_REMOTE_SHIFT == 1;
        previous = crowd[i].handle;
        if (i % 2 == 1) {
            skynet_handle_retire(crowd[i].handle);
        }
    }
    for (int i = 0; i < MANY; i++) {
        struct skynet_context *context = skynet_handle_grab(crowd[i].handle);
        if (context != NULL) {
            found += context == crowd[i].context;
            skynet_context_release(context);
        }
    }
    trace("%d of %d handles rise; %d are found after half retired", rising, MANY, found);
}

void scenario(void) {
    launch(&target);
    command_on(&script, "MONITOR", &script);
    forget_mail(&logger);

    trace("namehandle: %s", quoted(skynet_handle_namehandle(target.handle, "direct")));
    trace("namehandle again: %s", quoted(skynet_handle_namehandle(script.handle, "direct")));
    trace_command(&script, "QUERY", ".direct");
    trace_command(&target, "REG", ".by_command");
    trace("findname: :%x, with the dot: %x", skynet_handle_findname("by_command"),
          skynet_handle_findname(".by_command"));

    struct skynet_context *held = skynet_handle_grab(target.handle);
    check(held == target.context, "grab finds the context");
    check(skynet_handle_grab(NOBODY) == NULL, "grab finds no unknown handle");
    check(skynet_handle_grab(target.handle & HANDLE_MASK) == NULL, "grab needs the harbor byte");

    trace("retire: %d", skynet_handle_retire(target.handle));
    trace("retire again: %d", skynet_handle_retire(target.handle));
    check(skynet_handle_grab(target.handle) == NULL, "grab finds no retired handle");
    trace("findname: %x, released: %d", skynet_handle_findname("direct"), target.released);
    skynet_context_release(held);
    await_count(&target.released, 1);

    trace("retiring neither logs nor tells the monitor");
    trace_logs();
    trace_mail(&script);
    grow_the_table();
}
