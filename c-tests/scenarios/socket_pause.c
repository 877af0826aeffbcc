// pause stops reading without an event, and start resumes it.
//@ needs PAUSE
#include "sockets.h"

static void pause_connection(void) {
    struct link link = open_link();
    skynet_socket_pause(script.context, link.id);
    skynet_socket_pause(script.context, link.id);
    settle_sockets();
    peer_write(link.peer, "held back");
    trace("write while paused: %d", write_filled(link.id, 'p', 2));
    trace_peer_read(link.peer, 2);
    shutdown(link.peer, SHUT_WR);
    trace_remaining_events(&script);

    skynet_socket_start(script.context, link.id);
    trace_next(&script);
    trace_next(&script);
    trace_next(&script);
}

static void pause_listener(void) {
    int port;
    int listener = listen_quietly(LOOPBACK, &port);
    skynet_socket_start(script.context, listener);
    trace_next(&script);
    skynet_socket_pause(script.context, listener);
    settle_sockets();
    struct link client = dial_listener(LOOPBACK, port);
    trace_remaining_events(&script);
    skynet_socket_start(script.context, listener);
    trace_accept(&client);
}

void scenario(void) {
    pause_connection();
    pause_listener();
    skynet_socket_pause(script.context, UNKNOWN_ID);
    trace_remaining_events(&script);
}
