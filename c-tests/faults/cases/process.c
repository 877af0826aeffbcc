// The node's side of test_process.py.
#include <fcntl.h>
#include <limits.h>
#include <signal.h>

#include "gauges.h"
#include "streams.h"

static int greet(struct skynet_context *context, UNUSED void *data, UNUSED int type,
                 UNUSED int session, UNUSED uint32_t source, const void *words, size_t size) {
    trace("hello <%.*s>", (int)size, size ? (const char *)words : "");
    skynet_command(context, "EXIT", NULL);
    if (skynet_getenv("logger") == NULL) {
        skynet_command(context, "ABORT", NULL); // otherwise the logger is about to exit too
    }
    return 0;
}

EXPORT int greeter_init(UNUSED void *instance, struct skynet_context *context, const char *words) {
    skynet_callback(context, NULL, greet);
    skynet_sendname(context, 0, skynet_command(context, "REG", NULL), PTYPE_TEXT, 0, (void *)words,
                    strlen(words));
    return 0;
}

static int fail_to_load(struct skynet_context *context, UNUSED void *data, UNUSED int type,
                        UNUSED int session, UNUSED uint32_t source, UNUSED const void *message,
                        UNUSED size_t size) {
    skynet_error(context, "syntax error in the logger");
    skynet_command(context, "EXIT", NULL);
    return 0;
}

// A logger that fails in its init or, given any parameter, in its first message.
EXPORT int broken_init(UNUSED void *instance, struct skynet_context *context, const char *later) {
    if (later == NULL) {
        skynet_error(context, "syntax error in the logger");
        return 1;
    }
    skynet_callback(context, NULL, fail_to_load);
    return 0;
}

// A daemon has no stdout, so it tells the runner over a connection.
STAGE(report_pidfile) {
    char contents[KIB] = "";
    int runner = socket(AF_INET, SOCK_STREAM, 0), file = open(skynet_getenv("daemon"), O_RDONLY);
    require(read(file, contents, sizeof contents - 1) >= 0, "reading the pid file");
    connect_to(runner, LOOPBACK, number_setting("port"));
    dprintf(runner, "%d %s", getpid(), contents);
}

// The log begins as a link to /dev/full. SIGHUP makes the logger open the name again.
STAGE(log_to_full_disk) {
    enum { LINES = 500 };
    const char *log = skynet_getenv("logger");
    for (int i = 0; i < LINES; i++) {
        skynet_error(script.context, "no room");
    }
    require(unlink(log) == 0, "removing the link");
    kill(getpid(), SIGHUP);
    CHECK_EVENTUALLY(access(log, F_OK) == 0, "the logger opens a new file");
    skynet_error(script.context, "room again");
}

STAGE(echo_once) {
    int port;
    started_listener(&port);
    trace("port %d, next descriptor %d", port, dup(STDIN_FILENO));
    int id = next_event(&script)->ud;
    start_socket(&script, id);
    const struct skynet_socket_message *data = next_event(&script);
    write_filled(id, data->buffer[0], 1);
    check(next_event_is(&script, SKYNET_SOCKET_TYPE_CLOSE, id), "the peer's end is seen");
}

// Closes each descriptor whose name holds the setting `kind`, and then carries on as usual.
STAGE(close_core_descriptors) {
    enum { ABOVE_ALL_IN_USE = 64, SECONDS_TO_NOTICE = 10 };
    int closed = 0;
    set_limit(RLIMIT_CORE, 0);
    for (int fd = STDERR_FILENO + 1; fd < ABOVE_ALL_IN_USE; fd++) {
        char link[sizeof "/proc/self/fd/-2147483648"], name[PATH_MAX] = "";
        snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
        if (readlink(link, name, sizeof name - 1) > 0 && strstr(name, skynet_getenv("kind"))) {
            closed += close(fd) == 0;
        }
    }
    require(closed > 0, "finding a descriptor to close");
    // Time for the monitor, which looks every 5 s, to notice before the node ends.
    for (int second = 0; second < SECONDS_TO_NOTICE; second++) {
        skynet_command(script.context, "TIMEOUT", "100");
        await_message(&script);
    }
}
