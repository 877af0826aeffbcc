// The peer ends its stream. With half-close the socket stays writable until its owner closes it;
// before that, the core freed it at once.
#include "sockets.h"

static struct actor other = {.label = "other"};

void scenario(void) {
    launch(&other);
    struct link link = open_link();
    shutdown(link.peer, SHUT_WR);
    trace_next(&script);
    trace_remaining_events(&script);
    trace("the core holds the descriptor: %d", core_holds_descriptor(&link));

    trace("write: %d", write_filled(link.id, 'r', BACKLOG_BYTES));
    skynet_socket_start(other.context, link.id);
    trace_next(&other);

    trace("close");
    skynet_socket_close(script.context, link.id);
    trace_remaining_events(&script);
    trace_peer_read_to_end(link.peer);
    trace_descriptor_closed(&link);
    trace_remaining_events(&script);
}
