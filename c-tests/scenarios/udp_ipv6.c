// UDP over IPv6, and a default peer of the wrong family.
//@ needs IPV6
#include "datagrams.h"

void scenario(void) {
    char address[MAX_UDP_ADDRESS];
    struct link link = open_udp(skynet_socket_udp, LOOPBACK_V6);
    peer_write(link.peer, "six");
    trace_datagram(link.peer, address);
    skynet_socket_udp_send(script.context, link.id, address, strdup("back"), 4);
    trace_peer_datagram(link.peer);

    skynet_socket_udp_connect(script.context, link.id, LOOPBACK_V6, local_port(link.peer));
    write_text(link.id, "to the default peer");
    trace_peer_datagram(link.peer);

    trace("udp_connect to IPv4: %d",
          skynet_socket_udp_connect(script.context, link.id, LOOPBACK, local_port(link.peer)));
    trace_next(&script);
    peer_write(link.peer, "still open");
    trace_datagram(link.peer, address);
}
