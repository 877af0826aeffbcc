// The stock logger writes to a file, and reopens it on SIGHUP so that logs can be rotated.
//@ needs LOG_TIMESTAMPS
//@ stock-logger
//@ set logger node.log
#include <ctype.h>
#include <signal.h>

#include "scenario.h"

static void await_tick(void) {
    command(&script, "TIMEOUT", "1");
    await_message(&script);
}

// Waits for a line that holds `text`, and traces it with each digit of its time stamp as 9.
static void trace_line_with(const char *path, const char *text) {
    char line[256];
    for (bool found = false; !found; await_tick()) {
        FILE *file = fopen(path, "r");
        require(file != NULL, "opening the log");
        while (!found && fgets(line, sizeof line, file)) {
            found = strstr(line, text) && strchr(line, '\n');
        }
        fclose(file);
    }
    for (char *at = line; *at && *at != '['; at++) {
        *at = isdigit((unsigned char)*at) ? '9' : *at;
    }
    trace("%s has %s", path, quoted(line));
}

void scenario(void) {
    skynet_error(script.context, "before \xc4\xe3");
    trace_line_with("node.log", "LAUNCH actor");
    trace_line_with("node.log", "before");

    require(rename("node.log", "rotated.log") == 0, "rename");
    skynet_error(NULL, "renamed");
    trace_line_with("rotated.log", "renamed");
    kill(getpid(), SIGHUP);
    while (access("node.log", F_OK) != 0) {
        await_tick();
    }
    skynet_error(script.context, "reopened");
    trace_line_with("node.log", "reopened");
}
