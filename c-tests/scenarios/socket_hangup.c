// A hang-up with nothing left to read frees the socket, with one CLOSE.
//@ needs HANGUP
#include "sockets.h"

void scenario(void) {
    int ends[2];
    require(pipe(ends) == 0, "pipe");
    int id = skynet_socket_bind(script.context, ends[0]);
    trace_next(&script);
    peer_write(ends[1], "last words");
    trace_next(&script);
    close(ends[1]);
    trace_next(&script);
    trace_remaining_events(&script);
    trace("write to the freed id: %d", write_text(id, "lost"));
}
