// Reads start at 64 bytes, double when they fill, and halve when under half is used. No burst here
// ends in a scant read after full ones, which halves the C core's size and not ours.
#include "sockets.h"

// The peer's one write arrives whole, so the sizes of the DATA events are the core's choice.
static void trace_read_sizes(const struct link *link, int bytes) {
    char sizes[KIB] = "", *end = sizes;
    char *burst = filled('r', bytes);
    require(write(link->peer, burst, bytes) == bytes, "the peer's write");
    for (int left = bytes; left > 0;) {
        const struct skynet_socket_message *event = await_message(&script)->data;
        require(memcmp(event->buffer, burst, event->ud) == 0, "reading the bytes sent");
        end += sprintf(end, " %d", event->ud);
        left -= event->ud;
    }
    free(burst);
    trace("%d bytes arrive as%s", bytes, sizes);
}

void scenario(void) {
    struct link link = open_link();
    const int bursts[] = {63, 1560, 600, 10, 10, 10, 300};
    for (int i = 0; i < COUNT_OF(bursts); i++) {
        trace_read_sizes(&link, bursts[i]);
    }
    require(write(link.peer, "\0\xff\n", 3) == 3, "the peer's write");
    trace_next(&script);

    trace("all DATA comes before CLOSE");
    peer_write(link.peer, "last words");
    close(link.peer);
    trace_next(&script);
    trace_next(&script);
}
