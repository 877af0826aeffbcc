// Messages for other nodes and for global names go to the harbor service, in an envelope.
//@ set harbor 3
#include "scenario.h"
#include "skynet_harbor.h"
#include "skynet_mq.h"
#include "skynet_server.h"

// The envelope is read through the headers' struct. Before v1.2 it ends ahead of the `type` field.
static void open_envelope(UNUSED struct actor *self, struct message *message) {
    const struct remote_message *envelope = message->data;
    trace("harbor <- :%x type %d session %d size %zu", message->source, message->type,
          message->session, message->size);
    if (envelope->destination.handle != 0) {
        trace("  for handle %x", envelope->destination.handle);
    } else {
        trace("  for name %s", quoted_bytes(envelope->destination.name, GLOBALNAME_LENGTH));
    }
#if TYPED_HARBOR
    trace("  of type %d", envelope->type);
#endif
    trace("  %zu bytes %s", envelope->sz, quoted_bytes(envelope->message, envelope->sz));
    free((void *)envelope->message);
}

static void trace_release(UNUSED struct actor *self) {
    check(script.released == 1, "the harbor is released after the other services");
}

static struct actor harbor = {
    .label = "harbor", .on_message = open_envelope, .on_release = trace_release};

static void send_own_envelope(void) {
    struct remote_message *envelope = calloc(1, sizeof *envelope);
    envelope->destination.handle = 0x05000001;
    envelope->message = strdup("by hand");
    envelope->sz = strlen(envelope->message);
#if TYPED_HARBOR
    envelope->type = PTYPE_CLIENT;
#else
    envelope->sz |= (size_t)PTYPE_CLIENT << MESSAGE_TYPE_SHIFT;
#endif
    skynet_harbor_send(envelope, script.handle, 6);
    settle(&harbor);
}

static void trace_sent(int result) {
    settle(&harbor);
    trace("  the send gave %d", result);
}

void scenario(void) {
    struct skynet_context *context = script.context;
    const uint32_t handles[] = {0, 0x00000005, 0x03000005, 0x04000005, 0xff000005};
    for (int i = 0; i < COUNT_OF(handles); i++) {
        int node = -1;
        int remote = skynet_isremote(context, handles[i], &node);
        trace("%08x is on node %d; remote: %d %d %d", handles[i], node, remote,
              skynet_isremote(context, handles[i], NULL),
              skynet_harbor_message_isremote(handles[i]));
    }

    launch(&harbor);
    int services = skynet_context_total();
    skynet_harbor_start(harbor.context);
    trace("harbor_start changes the count of services by %d", skynet_context_total() - services);

    const int request = PTYPE_RESERVED_LUA | PTYPE_TAG_ALLOCSESSION;
    const int handed_over = PTYPE_CLIENT | PTYPE_TAG_DONTCOPY;
    trace_sent(skynet_send(context, 0, 0x04000005, request, 0, "request", 7));
    trace_sent(skynet_send(context, 0x03000077, 0xff000001, handed_over, 9, strdup("own"), 3));
    trace_sent(skynet_send(context, 0, 0x04000005, PTYPE_ERROR, 5, NULL, 0));
    trace_sent(skynet_sendname(context, 0, ":4000006", PTYPE_TEXT, 0, "by address", 10));
    trace_sent(skynet_sendname(context, 0, "SHORT", request, 0, "padded", 6));
    trace_sent(skynet_sendname(context, 0, "EXACTLY_16_BYTES", handed_over, 0, strdup("fits"), 4));
    trace_sent(skynet_sendname(context, 0, "LONGER_THAN_16_BYTES", PTYPE_TEXT, 0, "cut", 3));
    trace_sent(skynet_send(context, 0, 0x03fffff0, PTYPE_TEXT, 0, "local", 5));
    send_own_envelope();
}
