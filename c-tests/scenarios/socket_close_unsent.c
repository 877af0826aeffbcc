// close flushes what is unsent, with no deadline; shutdown discards it.
#include "sockets.h"

static struct link closing_link(void) {
    struct link link = open_link();
    write_filled(link.id, 'a', BACKLOG_BYTES);
    write_filled(link.id, 'b', 1);
    trace("close");
    skynet_socket_close(script.context, link.id);
    trace_remaining_events(&script);
    trace("the core holds the descriptor: %d", core_holds_descriptor(&link));
    return link;
}

static void check_cut_short(const struct link *link) {
    char *buffer = malloc(BACKLOG_BYTES);
    ssize_t received = recv(link->peer, buffer, BACKLOG_BYTES, MSG_WAITALL);
    check(received < BACKLOG_BYTES, "the peer gets only a part");
    free(buffer);
}

void scenario(void) {
    struct link link = closing_link();
    int late_write = write_filled(link.id, 'x', 1);
#if HALF_CLOSE
    trace("write while closing: %d", late_write);
    skynet_socket_start(script.context, link.id);
    trace_next(&script);
#else
    (void)late_write; // the older releases differ among themselves; all drop the data
#endif
    trace_peer_read_to_end(link.peer);
    trace_descriptor_closed(&link);
#if !HALF_CLOSE
    trace_next(&script);
#endif
    trace_remaining_events(&script);

    link = closing_link();
    trace("shutdown ends the wait");
    skynet_socket_shutdown(script.context, link.id);
    trace_descriptor_closed(&link);
    trace_remaining_events(&script);
    check_cut_short(&link);

    trace("shutdown alone");
    link = open_link();
    write_filled(link.id, 'a', BACKLOG_BYTES);
    skynet_socket_shutdown(script.context, link.id);
    trace_next(&script);
    check_cut_short(&link);
}
