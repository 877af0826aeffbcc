// The node's side of test_ending.py. The module `ender` logs `lines` lines, writes `bytes` to
// `port`, begins the `ending`, and then stays in its callback if told to `linger`.
#include <signal.h>

#include "faults.h"

// Longer than the time that the log and the sockets get, and far less than stop_timeout.
enum { BRIEF_SECONDS = 2 };

static bool setting_is(const char *key, const char *value) {
    const char *actual = skynet_getenv(key);
    return actual && strcmp(actual, value) == 0;
}

static void block_for_ever(void) {
    for (;;) {
        pause();
    }
}

static void leave_work_pending(struct skynet_context *context) {
    int port = number_setting("port"), bytes = number_setting("bytes");
    if (port != 0) {
        int id = skynet_socket_connect(context, LOOPBACK, port);
        skynet_socket_send(context, id, filled('e', bytes), bytes);
    }
    for (int i = 0, lines = number_setting("lines"); i < lines; i++) {
        skynet_error(context, "line %d", i);
    }
    trace("ending");
}

static int end_the_node(struct skynet_context *context, UNUSED void *data, UNUSED int type,
                        UNUSED int session, UNUSED uint32_t source, UNUSED const void *message,
                        UNUSED size_t size) {
    leave_work_pending(context);
    if (setting_is("ending", "abort")) {
        skynet_command(context, "ABORT", NULL);
    } else {
        kill(getpid(), setting_is("ending", "sigint") ? SIGINT : SIGTERM);
    }
    if (setting_is("linger", "for ever")) {
        block_for_ever();
    } else if (setting_is("linger", "briefly")) {
        sleep(BRIEF_SECONDS);
    }
    return 0;
}

EXPORT int ender_init(UNUSED void *instance, struct skynet_context *context, const char *when) {
    if (strcmp(when, "in-init") == 0) {
        return end_the_node(context, NULL, 0, 0, 0, NULL, 0);
    }
    if (setting_is("ending", "bootstrap")) {
        leave_work_pending(context);
        return 1;
    }
    skynet_callback(context, NULL, end_the_node);
    skynet_command(context, "TIMEOUT", "0");
    return 0;
}

EXPORT void ender_release(UNUSED void *instance) {
    skynet_error(NULL, "released");
}

static int never_return(UNUSED struct skynet_context *context, UNUSED void *data, UNUSED int type,
                        UNUSED int session, UNUSED uint32_t source, UNUSED const void *message,
                        UNUSED size_t size) {
    block_for_ever();
    return 0;
}

EXPORT int stuck_logger_init(UNUSED void *instance, struct skynet_context *context,
                             UNUSED const char *parameter) {
    skynet_callback(context, NULL, never_return);
    return 0;
}
