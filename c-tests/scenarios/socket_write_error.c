// A write fails. With half-close that is one ERROR and the socket is still read; before, a CLOSE.
#include "sockets.h"

static struct actor other = {.label = "other"};

// Shutting the descriptor behind the core's back makes writes fail while reads still work.
static void fail_a_write(const struct link *link) {
    shutdown(link->core_fd, SHUT_WR);
    trace("failing write: %d", write_text(link->id, "fails"));
}

void scenario(void) {
    launch(&other);
    struct link link = open_link();
    fail_a_write(&link);
    trace_next(&script);
    trace("another write: %d", write_text(link.id, "dropped"));
    skynet_socket_start(other.context, link.id);
    trace_remaining_events(&other);
    trace_mail(&script);

#if HALF_CLOSE
    peer_write(link.peer, "still read");
    trace_next(&script);
    shutdown(link.peer, SHUT_WR);
    trace_next(&script);
#endif
    trace_descriptor_closed(&link);

#if HALF_CLOSE
    trace("after the peer has gone, writes free the socket silently");
    link = open_link();
    close(link.peer);
    trace_next(&script);
    write_filled(link.id, 'x', BACKLOG_BYTES);
    trace_descriptor_closed(&link);
    trace_remaining_events(&script);
#endif
}
