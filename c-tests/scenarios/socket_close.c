// close and shutdown with nothing unsent, and requests for ids that are gone or never were.
#include "sockets.h"

static void use_unknown_id(int id) {
    trace("id %d: write gives %d", id, write_text(id, "lost"));
    skynet_socket_nodelay(script.context, id);
    skynet_socket_start(script.context, id);
    trace_next(&script);
    trace("close and shutdown");
    skynet_socket_close(script.context, id);
    skynet_socket_shutdown(script.context, id);
    trace_remaining_events(&script);
}

void scenario(void) {
    struct link closed = open_link(), shut = open_link(), live = open_link();
    write_filled(closed.id, 'c', 4);
    skynet_socket_close(script.context, closed.id);
    trace_next(&script);
    trace_peer_read_to_end(closed.peer);
    trace_descriptor_closed(&closed);

    skynet_socket_shutdown(script.context, shut.id);
    trace_next(&script);
    trace_peer_read_to_end(shut.peer);
    trace_descriptor_closed(&shut);

    use_unknown_id(closed.id);
    use_unknown_id(UNKNOWN_ID);
    trace("an id that shares its low 16 bits with a live one is not taken for it");
    use_unknown_id(live.id + 0x10000);
    peer_write(live.peer, "alive");
    trace_next(&script);
}
