// UDP needs no start. The sender's address follows each payload, and can be written back to.
#include "datagrams.h"

enum { LARGEST_DATAGRAM = 65507 };

static struct actor heir = {.label = "heir"};

static void use_bound_socket(void) {
    char address[MAX_UDP_ADDRESS];
    struct link link = open_udp(skynet_socket_udp, LOOPBACK);
    peer_write(link.peer, "first");
    peer_write(link.peer, "");
    trace_datagram(link.peer, address);
    trace_datagram(link.peer, address);
    trace("reply: %d", skynet_socket_udp_send(script.context, link.id, address, strdup("back"), 4));
    trace_peer_datagram(link.peer);

    void *largest = filled('u', LARGEST_DATAGRAM);
    require(write(link.peer, largest, LARGEST_DATAGRAM) == LARGEST_DATAGRAM, "the peer's write");
    free(largest);
    trace_datagram(link.peer, address);

    skynet_socket_start(heir.context, link.id);
    struct message *transfer = await_message(&heir);
    int size;
    trace_message(&heir, transfer);
    check(skynet_socket_udp_address(transfer->data, &size) == NULL, "only UDP has an address");
    peer_write(link.peer, "for the heir");
    trace_next(&heir);

    skynet_socket_close(heir.context, link.id);
    trace_next(&heir);
    trace("reply after close: %d",
          skynet_socket_udp_send(script.context, link.id, address, strdup("lost"), 4));
}

static void use_default_peer(void) {
    char address[MAX_UDP_ADDRESS];
    int id = skynet_socket_udp(script.context, NULL, 0);
    settle_sockets();
    for (int i = 0; i < 2; i++) {
        int peer = bound_socket(LOOPBACK, SOCK_DGRAM, "peer");
        trace("udp_connect: %d",
              skynet_socket_udp_connect(script.context, id, LOOPBACK, local_port(peer)));
        trace("write: %d", write_text(id, "to the default peer"));
        trace_peer_datagram(peer);
        peer_write(peer, "answer");
        trace_datagram(peer, address);
    }
}

void scenario(void) {
    launch(&heir);
    use_bound_socket();
    use_default_peer();
    trace_remaining_events(&script);
}
