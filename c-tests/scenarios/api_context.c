// The context functions of skynet_server.h.
//@ modules plain
#include "scenario.h"
#include "skynet_handle.h"
#include "skynet_mq.h"
#include "skynet_server.h"

static struct skynet_context *plain_context;

EXPORT int plain_init(UNUSED void *instance, struct skynet_context *context, const char *argument) {
    trace("init gets %s; the current handle is :%x", quoted(argument), skynet_current_handle());
    plain_context = context;
    return argument != NULL && strcmp(argument, "fail") == 0;
}

static struct actor receiver = {.label = "receiver"};

static void create_contexts(void) {
    const char *arguments[] = {NULL, "two words\nand a line"};
    for (int i = 0; i < COUNT_OF(arguments); i++) {
        int services = skynet_context_total();
#if NEW_RETURNS_HANDLE
        uint32_t handle = skynet_context_new("plain", arguments[i]);
        check(handle == skynet_context_handle(plain_context), "context_new returns the handle");
#else
        struct skynet_context *context = skynet_context_new("plain", arguments[i]);
        check(context == plain_context, "context_new returns the context");
#endif
        trace("services added: %d", skynet_context_total() - services);
    }
    check(!skynet_context_new("plain", "fail"), "a failed init gives zero");
    check(!skynet_context_new("missing", ""), "a missing module gives zero");
}

static void push_messages(void) {
    struct skynet_message message = {
        .source = NOBODY,
        .session = 6,
        .data = strdup("pushed"),
        .sz = 6 | (size_t)PTYPE_CLIENT << MESSAGE_TYPE_SHIFT,
    };
    trace("push to nobody, which leaves the payload: %d", skynet_context_push(NOBODY, &message));
    trace("push: %d", skynet_context_push(receiver.handle, &message));
    skynet_context_send(receiver.context, strdup("sent"), 4, 0, PTYPE_SYSTEM, 7);
    trace_mail(&receiver);
}

static void hold_references(void) {
    skynet_context_grab(receiver.context);
    skynet_context_grab(receiver.context);
    int services = skynet_context_total();
    command_on(&script, "KILL", &receiver);
    trace("send to a killed service that is held: %d", send_text(&script, &receiver, 0, "late"));
#if NEW_RETURNS_HANDLE
    skynet_context_release(receiver.context);
#else
    check(skynet_context_release(receiver.context) == receiver.context,
          "context_release returns a context that is still held");
#endif
    settle(&script);
    trace("with one reference left: released %d, handle :%x, services %+d", receiver.released,
          skynet_context_handle(receiver.context), skynet_context_total() - services);
    skynet_context_release(receiver.context);
    await_count(&receiver.released, 1);
    trace("with none left: released %d", receiver.released);
}

void scenario(void) {
    launch(&receiver);
    create_contexts();
    push_messages();
    hold_references();
}
