// WARNING tells the owner that much is unsent, at each doubling, and with 0 that all has gone.
// In v1.0 each send that finds over 1 MiB unsent warns its own caller.
#include "sockets.h"

static struct actor writer = {.label = "writer"};

// The kernel takes an unknown part of the first write, so the figures are traced in whole MiB.
static void trace_warnings(struct actor *actor) {
    settle(actor);
    while (actor->inbox_length > 0) {
        const struct message *message = await_message(actor);
        const struct skynet_socket_message *event = message->data;
        require(event->type == SKYNET_SOCKET_TYPE_WARNING, "receiving only warnings");
        trace("%s <- WARNING from :%x id %d, %d MiB", actor->label, message->source, event->id,
              event->ud / KIB);
    }
}

void scenario(void) {
    enum { WRITES = 4 };
    launch(&writer);
    struct link link = open_link();
    write_filled(link.id, 'a', BACKLOG_BYTES);
    for (int i = 1; i <= WRITES; i++) {
        // In v1.0 a send may or may not count its own bytes, and one of low priority never warns.
        skynet_socket_send_lowpriority(writer.context, link.id, filled('w', MIB), MIB);
        settle_sockets();
        trace("write %d: %d", i, skynet_socket_send(writer.context, link.id, filled('w', 1), 1));
        settle_sockets();
        trace_warnings(&script);
        trace_warnings(&writer);
    }
    trace_peer_read(link.peer, BACKLOG_BYTES + WRITES * (MIB + 1));
#if DOUBLING_WARNING
    trace_next(&script);
#endif
    trace_remaining_events(&script);
    trace_mail(&writer);
}
