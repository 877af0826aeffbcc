// High-priority writes overtake low ones, but never in the middle of a buffer.
//@ needs ORDERED_WRITES
#include "sockets.h"

// Two of these stay under the WARNING size, and each is more than the kernel's buffers take.
enum { LARGE = 480 * KIB };

static void write_low(int id, char fill, size_t size) {
    skynet_socket_send_lowpriority(script.context, id, filled(fill, size), size);
}

void scenario(void) {
    struct link link = open_link();
    trace("a low buffer for an idle socket counts as high");
    write_low(link.id, 'a', LARGE);
    write_low(link.id, 'b', 2);
    write_filled(link.id, 'C', 3);
    write_low(link.id, 'd', LARGE);
    write_filled(link.id, 'E', 4);
    write_low(link.id, 'f', 5);
    settle_sockets();
    trace_peer_read(link.peer, LARGE + 3 + 4 + 2 + 1);

    trace("a low buffer that has begun is finished first");
    write_filled(link.id, 'G', 6);
    settle_sockets();
    trace_peer_read(link.peer, LARGE - 1 + 6 + 5);

    trace("close flushes low buffers too");
    write_low(link.id, 'h', LARGE);
    write_low(link.id, 'i', 7);
    skynet_socket_close(script.context, link.id);
    trace_peer_read_to_end(link.peer);
}
