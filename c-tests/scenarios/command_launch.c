// LAUNCH: how it splits its parameter, and how addresses are written.
//@ modules echo_args
//@ set harbor 10
#include "scenario.h"

EXPORT int echo_args_init(UNUSED void *instance, UNUSED struct skynet_context *context,
                          const char *arguments) {
    trace("init gets %s", quoted(arguments));
    return 0;
}

static struct actor child = {.label = "child"};

void scenario(void) {
    char expected[sizeof ":ffffffff"];
    const char *address = launch_from(&script, &child);
    snprintf(expected, sizeof expected, ":%08X", child.handle);
    check(strcmp(address, expected) == 0, "LAUNCH gives eight upper-case digits");
    snprintf(expected, sizeof expected, ":%x", child.handle);
    check(strcmp(skynet_command(child.context, "REG", NULL), expected) == 0,
          "REG gives lower-case digits without padding");
    trace("the first handles are %x and %x", logger.handle, script.handle);
    trace_logs();

    const char *lines[] = {"echo_args",          "echo_args ",          "echo_args a b  c ",
                           "echo_args  padded",  "echo_args\ttab\ttab", "echo_args one\ntwo",
                           "echo_args one\rtwo", "echo_args\nnext",     "echo_args \xc4\xe3 %s"};
    for (int i = 0; i < COUNT_OF(lines); i++) {
        require(skynet_command(script.context, "LAUNCH", lines[i]) != NULL, "LAUNCH");
        trace("logged as %s", quoted(await_message(&logger)->data));
    }
    trace_command(&script, "launch", "echo_args");
    trace_command(&script, "UNKNOWN", NULL);
    trace_logs();
}
