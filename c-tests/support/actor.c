// The module `actor`. Its launch parameter is the label of the `struct actor` that it becomes.
#include <stdarg.h>

#include "scenario.h"
#include "script.h"
#include "skynet_server.h"

enum { MAX_PARAMETER = 512 };

static int start_script(UNUSED struct actor *self) {
    wake_script();
    return 0;
}

// Before v1.2 the core leaves it to the logger to take its name.
static int name_logger(struct actor *self) {
    skynet_command(self->context, "REG", ".logger");
    return 0;
}

struct actor script = {.label = "script", .on_init = start_script};
struct actor logger = {.label = "logger", .on_init = name_logger};

// LAUNCH runs init on the caller's thread, which is how the actor reaches it.
static _Thread_local struct actor *being_launched;

int actor_callback(UNUSED struct skynet_context *context, void *actor, int type, int session,
                   uint32_t source, const void *data, size_t size) {
    struct actor *self = actor;
    struct message message = {
        .type = type, .session = session, .source = source, .data = (void *)data, .size = size};
    if (type == TYPE_PING) {
        count_up(&self->pings_answered);
    } else if (type != TYPE_WAKE) {
        (self->on_message ? self->on_message : record)(self, &message);
    }
    if (self == &script) {
        resume_script();
    }
    return message.kept;
}

EXPORT struct actor **actor_create(void) {
    return calloc(1, sizeof(struct actor *));
}

EXPORT int actor_init(struct actor **instance, struct skynet_context *context, const char *label) {
    struct actor *self = being_launched;
    if (self == NULL) {
        self = strcmp(label, logger.label) == 0 ? &logger : &script;
    }
    *instance = self;
    self->context = context;
    self->handle = skynet_context_handle(context);

    static const char *const address_formats[] = {"%x", "%08x", "%08X"};
    for (int i = 0; i < COUNT_OF(address_formats); i++) {
        char address[sizeof "ffffffff"];
        snprintf(address, sizeof address, address_formats[i], self->handle);
        trace_alias(address, self->label);
    }
    skynet_callback(context, self, actor_callback);
    return self->on_init ? self->on_init(self) : 0;
}

EXPORT void actor_signal(struct actor **instance, int signal) {
    if ((*instance)->on_signal) {
        (*instance)->on_signal(*instance, signal);
    }
}

EXPORT void actor_release(struct actor **instance) {
    struct actor *self = *instance;
    free(instance);
    if (self->on_release) {
        self->on_release(self);
    }
    count_up(&self->released);
}

const char *launch_from(struct actor *parent, struct actor *actor) {
    being_launched = actor;
    return command(parent, "LAUNCH", "actor %s", actor->label);
}

void launch(struct actor *actor) {
    require(launch_from(&script, actor) != NULL, "launching an actor");
}

const char *command(struct actor *caller, const char *name, const char *format, ...) {
    char parameter[MAX_PARAMETER];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(parameter, sizeof parameter, format, arguments);
    va_end(arguments);
    return skynet_command(caller->context, name, parameter);
}

const char *command_on(struct actor *caller, const char *name, const struct actor *target) {
    return command(caller, name, ":%x", target->handle);
}

int send_text(struct actor *from, const struct actor *to, int session, const char *text) {
    return skynet_send(from->context, 0, to->handle, PTYPE_TEXT, session, (void *)text,
                       strlen(text));
}
