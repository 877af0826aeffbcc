// TCP over IPv6. Addresses are written without brackets.
//@ needs IPV6
#include "sockets.h"

void scenario(void) {
    int port;
    skynet_socket_start(script.context, listen_quietly(LOOPBACK_V6, &port));
    trace_next(&script);
    struct link client = dial_listener(LOOPBACK_V6, port);
    trace_accept(&client);
    skynet_socket_start(script.context, client.id);
    trace_next(&script);
    peer_write(client.peer, "over IPv6");
    trace_next(&script);

    int server = bound_socket(LOOPBACK_V6, SOCK_STREAM, "server");
    require(listen(server, 1) == 0, "listen");
    int id = skynet_socket_connect(script.context, LOOPBACK_V6, local_port(server));
    trace_next(&script);
    write_filled(id, '6', 6);
    trace_peer_read(accept(server, NULL, NULL), 6);
}
