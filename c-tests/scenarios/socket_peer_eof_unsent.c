// The peer ends its stream while a reply is still queued; the whole reply reaches it.
//@ needs PAUSE
#include "sockets.h"

void scenario(void) {
    struct link link = open_link();
    write_filled(link.id, 'r', BACKLOG_BYTES);
    settle_sockets();
    shutdown(link.peer, SHUT_WR);
#if HALF_CLOSE
    trace_next(&script);
#endif
    trace_remaining_events(&script);
    trace_peer_read(link.peer, BACKLOG_BYTES);
#if HALF_CLOSE
    skynet_socket_shutdown(script.context, link.id);
#else
    trace_next(&script);
#endif
    trace_descriptor_closed(&link);
    trace_remaining_events(&script);
}
