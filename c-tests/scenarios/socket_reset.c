// The peer resets the connection.
#include "sockets.h"

void scenario(void) {
    struct link link = open_link();
    peer_reset(link.peer);
    trace_next(&script);
#if HALF_CLOSE
    trace_next(&script);
#endif
    trace_descriptor_closed(&link);
    trace_remaining_events(&script);

#if HALF_CLOSE
    trace("a reset while closing frees the socket silently");
    link = open_link();
    write_filled(link.id, 'a', BACKLOG_BYTES);
    skynet_socket_close(script.context, link.id);
    trace_next(&script);
    peer_reset(link.peer);
    trace_descriptor_closed(&link);
    trace_remaining_events(&script);
#endif
}
