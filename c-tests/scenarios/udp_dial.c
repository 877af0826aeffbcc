// udp_listen and udp_dial.
//@ needs UDP_DIAL
#include "datagrams.h"

void scenario(void) {
    char address[MAX_UDP_ADDRESS];
    trace("udp_listen on port 0: %d", skynet_socket_udp_listen(script.context, LOOPBACK, 0));
    struct link link = open_udp(skynet_socket_udp_listen, LOOPBACK);
    peer_write(link.peer, "to the listener");
    trace_datagram(link.peer, address);
    struct socket_sendbuffer lent = {link.id, SOCKET_BUFFER_RAWPOINTER, "lent", 4};
    trace("sendbuffer: %d", skynet_socket_udp_sendbuffer(script.context, address, &lent));
    trace_peer_datagram(link.peer);

    int peer = bound_socket(LOOPBACK, SOCK_DGRAM, "peer");
    int id = skynet_socket_udp_dial(script.context, LOOPBACK, local_port(peer));
    settle_sockets();
    trace("write: %d", write_text(id, "dialled"));
    trace_peer_datagram(peer);

    trace("a dialled socket hears others too");
    struct sockaddr_storage dialler;
    socklen_t size = sizeof dialler;
    getpeername(peer, (struct sockaddr *)&dialler, &size);
    int stranger = bound_socket(LOOPBACK, SOCK_DGRAM, "stranger");
    sendto(stranger, "hello", 5, 0, (struct sockaddr *)&dialler, size);
    trace_datagram(stranger, address);
    trace_remaining_events(&script);
}
