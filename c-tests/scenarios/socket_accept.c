// A listener accepts only once started, and an accepted socket is read only once started.
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "sockets.h"

static struct actor gate = {.label = "gate"};
static struct actor agent = {.label = "agent"};

static bool option(int fd, int level, int name) {
    int value = 0;
    socklen_t size = sizeof value;
    getsockopt(fd, level, name, &value, &size);
    return value != 0;
}

void scenario(void) {
    int port;
    launch(&gate);
    launch(&agent);
    int listener = listen_quietly(LOOPBACK, &port);
    check(option(find_descriptor(SOCK_STREAM, port, 0), SOL_SOCKET, SO_REUSEADDR),
          "the listener has SO_REUSEADDR");
    trace("the same port again: %d", skynet_socket_listen(script.context, LOOPBACK, port, 1));

    struct link client = dial_listener(LOOPBACK, port);
    peer_write(client.peer, "early");
    trace_remaining_events(&script);
    skynet_socket_start(script.context, listener);
    trace_next(&script);
    trace_accept(&client);
    trace_remaining_events(&script);
    check(option(client.core_fd, SOL_SOCKET, SO_KEEPALIVE), "the accepted socket has keepalive");

    trace("whoever starts the accepted socket owns it");
    skynet_socket_start(agent.context, client.id);
    trace_next(&agent);
    trace_next(&agent);
    trace("nodelay before: %d", option(client.core_fd, IPPROTO_TCP, TCP_NODELAY));
    skynet_socket_nodelay(script.context, client.id);
    settle_sockets();
    trace("nodelay after: %d", option(client.core_fd, IPPROTO_TCP, TCP_NODELAY));

    trace("a second start of the listener changes nothing");
    skynet_socket_start(gate.context, listener);
    trace_remaining_events(&gate);
    struct link refused = dial_listener(LOOPBACK, port);
    trace_accept(&refused);
    trace("an accepted socket can be shut down unstarted");
    skynet_socket_shutdown(script.context, refused.id);
    trace_next(&script);
    trace_peer_read_to_end(refused.peer);

    trace("closing the listener leaves its connections");
    skynet_socket_close(script.context, listener);
    trace_next(&script);
    peer_write(client.peer, "still open");
    trace_next(&agent);
}
