// connect gives an id at once, and later CONNECT or ERROR.
#include <netdb.h>

#include "sockets.h"

static void connect_and_write(void) {
    int server = bound_socket(LOOPBACK, SOCK_STREAM, "peer");
    require(listen(server, 1) == 0, "listen");
    int id = skynet_socket_connect(script.context, LOOPBACK, local_port(server));
    trace("connect: %d", id);
    trace_next(&script);
    int peer = accept(server, NULL, NULL);
    trace("write: %d", write_filled(id, 'w', 3));
    trace_peer_read(peer, 3);
    peer_write(peer, "no start is needed");
    trace_next(&script);
}

static void be_refused(int port) {
    int id = skynet_socket_connect(script.context, LOOPBACK, port);
    trace_next(&script);
    trace("write to the freed id: %d", write_text(id, "lost"));
}

static void use_bad_hosts(int port) {
    // A label of over 63 bytes does not fit in a DNS query, so it fails without one being sent.
    enum { LONG_LABEL = 100 };
    char *host = filled('h', KIB);
    host[KIB - 1] = '\0';
    trace("connect to an over-long host: %d", skynet_socket_connect(script.context, host, port));

    host[LONG_LABEL] = '\0';
    struct addrinfo *none;
    const char *reason = gai_strerror(getaddrinfo(host, NULL, NULL, &none));
    trace("listen on an unknown host: %d", skynet_socket_listen(script.context, host, port, 1));
    trace("connect to an unknown host: %d", skynet_socket_connect(script.context, host, port));
    const struct skynet_socket_message *event = await_message(&script)->data;
    check(event->type == SKYNET_SOCKET_TYPE_ERROR && strcmp((char *)(event + 1), reason) == 0,
          "it ends in ERROR with the resolver's text");
    free(host);
}

void scenario(void) {
    int silent_port = local_port(bound_socket(LOOPBACK, SOCK_STREAM, "not listening"));
    connect_and_write();
    be_refused(silent_port);
    use_bad_hosts(silent_port);
    trace_remaining_events(&script);
}
