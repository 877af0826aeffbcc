// Prints the trace, with labels in place of the handles and ports that change from run to run.
#include <ctype.h>
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>

#include "scenario.h"
#include "skynet_socket.h"

enum { MAX_LINE = 2048, MAX_QUOTED_BYTES = 200, QUOTES_KEPT = 8 };

struct alias {
    char *word;
    const char *label;
    struct alias *older;
};

static struct alias *newest_alias;
static pthread_mutex_t trace_lock = PTHREAD_MUTEX_INITIALIZER;

void trace_alias(const char *word, const char *label) {
    struct alias *alias = malloc(sizeof *alias);
    pthread_mutex_lock(&trace_lock);
    *alias = (struct alias){strdup(word), label, newest_alias};
    newest_alias = alias;
    pthread_mutex_unlock(&trace_lock);
}

static const struct alias *alias_at(const char *text) {
    for (const struct alias *alias = newest_alias; alias; alias = alias->older) {
        size_t length = strlen(alias->word);
        if (strncmp(text, alias->word, length) == 0 && !isalnum((unsigned char)text[length])) {
            return alias;
        }
    }
    return NULL;
}

void trace(const char *format, ...) {
    char line[MAX_LINE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);

    pthread_mutex_lock(&trace_lock);
    for (const char *at = line; *at; at++) {
        putchar(*at);
        const struct alias *alias = *at == ':' ? alias_at(at + 1) : NULL;
        if (alias) {
            printf("<%s>", alias->label);
            at += strlen(alias->word);
        }
    }
    putchar('\n');
    fflush(stdout);
    pthread_mutex_unlock(&trace_lock);
}

void check(bool holds, const char *claim) {
    trace("%s: %s", holds ? "true" : "UNTRUE", claim);
}

void require(bool holds, const char *what) {
    if (!holds) {
        trace("UNTRUE: %s succeeds (errno: %s)", what, strerror(errno));
        _exit(EXIT_FAILURE);
    }
}

const char *quoted_bytes(const void *bytes, size_t size) {
    static char kept[QUOTES_KEPT][MAX_QUOTED_BYTES * sizeof "\\xff"];
    static atomic_uint quotes_made;
    if (bytes == NULL) {
        return "NULL";
    }
    char *quote = kept[quotes_made++ % QUOTES_KEPT];
    char *end = stpcpy(quote, "\"");
    for (size_t i = 0; i < size && i < MAX_QUOTED_BYTES; i++) {
        unsigned char byte = ((const unsigned char *)bytes)[i];
        end += sprintf(end, byte >= ' ' && byte <= '~' ? "%c" : "\\x%02x", byte);
    }
    strcpy(end, size > MAX_QUOTED_BYTES ? "\"..." : "\"");
    return quote;
}

const char *quoted(const char *text) {
    return quoted_bytes(text, text ? strlen(text) : 0);
}

void trace_command(struct actor *caller, const char *name, const char *parameter) {
    const char *result = skynet_command(caller->context, name, parameter);
    trace("%s %s -> %s", name, quoted(parameter), quoted(result));
}

static void trace_socket_event(const struct actor *receiver, const struct message *message) {
    static const char *const names[] = {"?",      "DATA",  "CONNECT", "CLOSE",
                                        "ACCEPT", "ERROR", "UDP",     "WARNING"};
    const struct skynet_socket_message *event = message->data;
    require(event->type > 0 && event->type < COUNT_OF(names), "naming a socket event");
    if (message->source != 0 || message->session != 0) {
        check(false, "a socket event has source 0 and session 0");
    }
    trace("%s <- %s id %d ud %d buffer %s text %s", receiver->label, names[event->type], event->id,
          event->ud, quoted_bytes(event->buffer, event->ud),
          quoted_bytes(event + 1, message->size - sizeof *event));
}

void trace_message(const struct actor *receiver, const struct message *message) {
    if (message->type == PTYPE_SOCKET) {
        trace_socket_event(receiver, message);
        return;
    }
    trace("%s <- :%x type %d session %d data %s", receiver->label, message->source, message->type,
          message->session, quoted_bytes(message->data, message->size));
    if (message->data == NULL && message->size != 0) {
        trace("  with size %zu", message->size);
    }
}

void trace_next(struct actor *actor) {
    trace_message(actor, await_message(actor));
}

void trace_mail(struct actor *actor) {
    settle(actor);
    if (actor->inbox_length == 0) {
        trace("%s <- nothing", actor->label);
    }
    while (actor->inbox_length > 0) {
        trace_next(actor);
    }
}

void trace_logs(void) {
    static const char prefix[] = "error: ";
    settle(&logger);
    if (logger.inbox_length == 0) {
        trace("log is empty");
    }
    while (logger.inbox_length > 0) {
        const struct message *line = await_message(&logger);
        const char *text = line->data;
        if (strncmp(text, prefix, strlen(prefix)) == 0) {
            text += strlen(prefix);
        }
        trace("log from :%x %s", line->source, quoted(text));
    }
}
