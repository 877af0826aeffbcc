// While a socket connects, writes are queued and start does nothing.
//@ slow
#include <poll.h>

#include "sockets.h"

static struct actor other = {.label = "other"};

void scenario(void) {
    launch(&other);
    // A full accept queue makes the kernel ignore the core's SYN until it is repeated, after 1 s.
    int server = bound_socket(LOOPBACK, SOCK_STREAM, "peer");
    require(listen(server, 0) == 0, "listen");
    dial_listener(LOOPBACK, local_port(server));
    struct pollfd queued = {.fd = server, .events = POLLIN};
    poll(&queued, 1, -1);

    int id = skynet_socket_connect(script.context, LOOPBACK, local_port(server));
    settle_sockets();
    trace("write: %d", write_filled(id, 'a', 2));
    trace("write: %d", write_filled(id, 'b', 3));
    skynet_socket_start(other.context, id);
    trace_remaining_events(&script);

    close(accept(server, NULL, NULL));
    trace_next(&script);
    trace_peer_read(accept(server, NULL, NULL), 5);
    trace_remaining_events(&other);
}
