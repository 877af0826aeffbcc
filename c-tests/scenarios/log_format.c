// skynet_error as a C-variadic function.
#include "scenario.h"

static void log_long_lines(void) {
    // Around the sizes at which an implementation is likely to leave a fixed buffer.
    const int lengths[] = {255, 256, 257, 511, 512, 1023, 1024, 4096, 1 << 20};
    for (int i = 0; i < COUNT_OF(lengths); i++) {
        int length = lengths[i];
        char *expected = malloc(length + 1);
        snprintf(expected, length + 1, "%d%*s|%.1f", 7, length - 5, "end", 2.5);
        skynet_error(script.context, "%d%*s|%.1f", 7, length - 5, "end", 2.5);
        const struct message *line = await_message(&logger);
        trace("%d bytes arrive as %zu, %s", length, line->size,
              strcmp(line->data, expected) == 0 ? "the same" : "changed");
        free(expected);
    }
}

static void check_terminator(struct actor *self, struct message *line) {
    check(((char *)line->data)[line->size] == '\0', "a NUL follows the line");
    record(self, line);
}

void scenario(void) {
    struct skynet_context *context = script.context;
    skynet_error(context, "plain");
    skynet_error(NULL, "no context");
    skynet_error(context, "%s", "");
    skynet_error(context, "100%% of %s\nin two lines", "it");
    skynet_error(context, "GBK \xc4\xe3 %s", "\xba\xc3");
    skynet_error(context, "%d %u %x %ld %zu %c %5s|%-5s|%.2s", -1, 2u, 255, -(1L << 40),
                 (size_t)1 << 40, 'c', "r", "l", "cut");
    // More of each kind than any calling convention passes in registers.
    skynet_error(context, "%d %g %d %g %d %g %d %g %d %g %d %g %d %g %d %g %d %g %d %g %Lg", 1, 1.5,
                 2, 2.5, 3, 3.5, 4, 4.5, 5, 5.5, 6, 6.5, 7, 7.5, 8, 8.5, 9, 9.5, 10, 10.5, 11.5L);
    skynet_error(context, "%*s", 5, "exact");
    skynet_error(context, "[%*s]", 8, "padded");
    trace_mail(&logger);
    log_long_lines();

    logger.on_message = check_terminator;
    skynet_error(context, "terminated");
    trace_next(&logger);
    logger.on_message = NULL;
}
