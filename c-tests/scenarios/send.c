// skynet_send: its results, and what arrives.
#include "scenario.h"

static struct actor receiver = {.label = "receiver"};

static void send_types(void) {
    const int types[] = {PTYPE_TEXT,          PTYPE_RESPONSE, PTYPE_CLIENT, PTYPE_SYSTEM,
                         PTYPE_HARBOR,        PTYPE_ERROR,    234,          255,
                         0x100 | PTYPE_CLIENT};
    for (int i = 0; i < COUNT_OF(types); i++) {
        skynet_send(script.context, 0, receiver.handle, types[i], types[i], "typed", 5);
    }
    trace_mail(&receiver);
}

void scenario(void) {
    struct skynet_context *context = script.context;
    launch(&receiver);
    uint32_t to = receiver.handle;

    trace("one-way: %d", send_text(&script, &receiver, 0, "hello"));
    trace("own session: %d", send_text(&script, &receiver, 77, "seventy-seven"));
    trace("negative session: %d", send_text(&script, &receiver, -5, "minus five"));
    trace("no payload: %d", skynet_send(context, 0, to, PTYPE_TEXT, 0, NULL, 0));
    trace("empty payload: %d", skynet_send(context, 0, to, PTYPE_TEXT, 0, "", 0));
    trace("a size alone: %d", skynet_send(context, 0, to, PTYPE_TEXT, 0, NULL, (size_t)1 << 55));
    trace("any bytes: %d", skynet_send(context, 0, to, PTYPE_TEXT, 0, "a\0\xc4\xe3", 4));
    trace("another's source: %d", skynet_send(context, NOBODY, to, PTYPE_TEXT, 3, "forged", 6));
    trace("no context: %d", skynet_send(NULL, script.handle, to, PTYPE_TEXT, 4, "bare", 4));
    trace_mail(&receiver);
    send_types();

    trace("unknown handle: %d", skynet_send(context, 0, NOBODY, PTYPE_TEXT, 9, "lost", 4));
    trace("harbor byte 0: %d", skynet_send(context, 0, to & 0xffffff, PTYPE_TEXT, 9, "lost", 4));
    trace("destination 0: %d", skynet_send(context, 0, 0, PTYPE_TEXT, 9, NULL, 0));
    trace_mail(&receiver);
    trace_mail(&script);
}
