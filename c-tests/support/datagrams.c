#include "datagrams.h"

#include <arpa/inet.h>

struct link open_udp(int (*open)(struct skynet_context *, const char *, int), const char *host) {
    int reservation = bound_socket(host, SOCK_DGRAM, "core");
    int port = local_port(reservation);
    struct link link = {.id = open(script.context, host, port)};
    require(link.id >= 0, "opening a UDP socket");
    close(reservation);
    link.core_fd = find_descriptor(SOCK_DGRAM, port, 0);
    link.peer = bound_socket(host, SOCK_DGRAM, "peer");
    connect_to(link.peer, host, port);
    settle_sockets();
    return link;
}

void trace_datagram(int peer, char address[MAX_UDP_ADDRESS]) {
    const struct message *message = await_message(&script);
    struct skynet_socket_message *event = message->data;
    trace_message(&script, message);

    int size = 0;
    uint16_t port;
    const char *sender = skynet_socket_udp_address(event, &size);
    require(sender == event->buffer + event->ud, "finding the address after the payload");
    memcpy(address, sender, size);
    memcpy(&port, sender + 1, sizeof port);
    trace("  from tag %d, %s port, host %s", sender[0],
          ntohs(port) == local_port(peer) ? "the peer's" : "a wrong",
          quoted_bytes(sender + 1 + sizeof port, size - 1 - sizeof port));
}

void trace_peer_datagram(int peer) {
    char bytes[KIB];
    struct sockaddr_storage sender;
    socklen_t sender_size = sizeof sender;
    ssize_t size = recvfrom(peer, bytes, sizeof bytes, 0, (struct sockaddr *)&sender, &sender_size);
    require(size >= 0, "the peer's recvfrom");
    require(connect(peer, (struct sockaddr *)&sender, sender_size) == 0, "connect");
    trace("peer receives %s", quoted_bytes(bytes, size));
}
