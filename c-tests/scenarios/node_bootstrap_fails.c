// A bootstrap service whose init fails: its log is delivered on the main thread before the exit.
//@ needs ERROR_PREFIX
//@ modules failing
//@ set bootstrap failing   three more words
#include "scenario.h"

static void trace_line(struct actor *self, struct message *line) {
    if (strncmp(line->data, "LAUNCH", strlen("LAUNCH")) != 0) {
        trace_message(self, line);
    }
}

EXPORT int failing_init(UNUSED void *instance, struct skynet_context *context, const char *words) {
    trace("init gets %s on thread %d", quoted(words), (int32_t)skynet_current_handle());
    logger.on_message = trace_line;
    skynet_error(context, "the reason");
    return 1;
}

void scenario(void) {
    check(false, "the script does not run");
}
