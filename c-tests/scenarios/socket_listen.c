// listen binds at once, and reports the address and the real port.
//@ needs LISTEN_CONNECT
#include "sockets.h"

void scenario(void) {
    int id = skynet_socket_listen(script.context, LOOPBACK, 0, 1);
    const struct message *message = await_message(&script);
    struct skynet_socket_message *event = message->data;
    int port = event->ud;
    check(find_descriptor(SOCK_STREAM, port, 0) >= 0, "ud is the port that the kernel chose");
    event->ud = 0;
    trace_message(&script, message);

    trace("the same port again: %d", skynet_socket_listen(script.context, LOOPBACK, port, 1));
    skynet_socket_close(script.context, id);
    trace_next(&script);

    trace("listen, then start without waiting");
    port = local_port(bound_socket(LOOPBACK, SOCK_STREAM, "listener"));
    id = skynet_socket_listen(script.context, LOOPBACK, port, 1);
    struct link client = dial_listener(LOOPBACK, port);
    skynet_socket_start(script.context, id);
    event = await_message(&script)->data;
    check(event->type == SKYNET_SOCKET_TYPE_CONNECT && event->ud == port, "the port comes first");
    trace_next(&script);
    trace_accept(&client);
}
