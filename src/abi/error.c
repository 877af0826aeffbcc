/* Formats for skynet_error, because stable Rust cannot define a variadic function. */
#define _GNU_SOURCE
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HIDDEN __attribute__((visibility("hidden")))

/* Holds nearly every line; a longer one is formatted again, on the heap. */
enum { SHORT_LINE = 512 };

/* In error.rs. A NULL text or a negative length reports a bad call. */
HIDDEN void skynet_error_deliver(void *context, const char *text, int length);

HIDDEN void skynet_error_format(void *context, const char *format, ...) {
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    if (format == NULL) {
        skynet_error_deliver(context, NULL, 0);
    } else if (strcmp(format, "%*s") == 0) {
        /* Skynet reads this format as a length and bytes, which may include NULs. */
        int length = va_arg(arguments, int);
        skynet_error_deliver(context, va_arg(arguments, const char *), length);
    } else {
        char line[SHORT_LINE];
        int length = vsnprintf(line, sizeof line, format, arguments);
        char *text = line;
        if (length >= SHORT_LINE && (length = vasprintf(&text, format, again)) < 0) {
            text = NULL;
        }
        skynet_error_deliver(context, text, length);
        if (text != line) {
            free(text);
        }
    }
    va_end(again);
    va_end(arguments);
}
