// start on a connected socket moves its events to the caller. Anyone may write to it or close it.
#include "sockets.h"

static struct actor heir = {.label = "heir"};
static struct actor stranger = {.label = "stranger"};

void scenario(void) {
    launch(&heir);
    launch(&stranger);
    struct link link = open_link();
    peer_write(link.peer, "for the first owner");
    trace_next(&script);

    skynet_socket_start(heir.context, link.id);
    trace_next(&heir);
    peer_write(link.peer, "for the heir");
    trace_next(&heir);
    trace_remaining_events(&script);

    trace("the socket outlives its owner");
    command_on(&script, "KILL", &heir);
    await_count(&heir.released, 1);
    skynet_socket_start(script.context, link.id);
    trace_next(&script);
    skynet_socket_send(stranger.context, link.id, filled('s', 2), 2);
    trace_peer_read(link.peer, 2);

    trace("a stranger closes it");
    skynet_socket_close(stranger.context, link.id);
    trace_peer_read_to_end(link.peer);
    trace_remaining_events(&script);
    trace_mail(&stranger);
}
