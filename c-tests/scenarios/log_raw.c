// The format "%*s" alone means a length and that many raw bytes, which is how Lua logs.
//@ needs RAW_LOG_LINES
#include "scenario.h"

enum { LONG_LINE = 100000 };

void scenario(void) {
    skynet_error(script.context, "%*s", 7, "nul\0nul");
    skynet_error(script.context, "%*s", 3, "cut short");
    skynet_error(script.context, "%*s", 0, "nothing");
    skynet_error(script.context, "%*s", 5, "%s %d");
    trace_mail(&logger);

    char *unterminated = memset(malloc(LONG_LINE), 'x', LONG_LINE);
    skynet_error(script.context, "%*s", LONG_LINE, unterminated);
    const struct message *line = await_message(&logger);
    check(line->size == LONG_LINE && memcmp(line->data, unterminated, LONG_LINE) == 0,
          "a long line needs no terminator");
    free(unterminated);
}
