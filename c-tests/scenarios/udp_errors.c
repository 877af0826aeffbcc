// A datagram that cannot be sent is dropped, and the socket carries on.
//@ needs UDP_DROPS
#include "datagrams.h"

enum { TOO_LARGE = 70000, BAD_TAG = 9 };

static int reply(const struct link *link, const char *address, char fill, int size) {
    return skynet_socket_udp_send(script.context, link->id, address, filled(fill, size), size);
}

void scenario(void) {
    char address[MAX_UDP_ADDRESS], bad_address[MAX_UDP_ADDRESS] = {BAD_TAG};
    struct link link = open_udp(skynet_socket_udp, LOOPBACK);
    peer_write(link.peer, "hello");
    trace_datagram(link.peer, address);

    trace("write without a default peer: %d", write_text(link.id, "lost"));
    trace("an unknown kind of address: %d", reply(&link, bad_address, 'x', 1));
    trace("too large: %d", reply(&link, address, 'x', TOO_LARGE));
    trace("a good one: %d", reply(&link, address, 'g', 2));
    trace_peer_datagram(link.peer);
    trace("udp_connect on an unknown id: %d",
          skynet_socket_udp_connect(script.context, UNKNOWN_ID, LOOPBACK, local_port(link.peer)));
    trace_remaining_events(&script);

    // Only a connected descriptor hears of a refusal, and the core never connects one itself.
    trace("an error on the descriptor");
    int deaf = bound_socket(LOOPBACK, SOCK_DGRAM, "deaf");
    connect_to(deaf, LOOPBACK, local_port(deaf));
    connect_to(link.core_fd, LOOPBACK, local_port(deaf));
    peer_write(link.core_fd, "refused");
    trace_next(&script);
    trace_remaining_events(&script);
}
