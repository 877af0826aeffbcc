// The exact points at which WARNING comes: at 1 MiB of unsent data, and at each doubling.
//@ needs DOUBLING_WARNING BOUND_WRITES
#include <fcntl.h>

#include "sockets.h"

static struct actor writer = {.label = "writer"};

static void queue(int id, size_t size) {
    trace("queue %zu", size);
    skynet_socket_send(writer.context, id, filled('w', size), size);
    settle_sockets();
    trace_mail(&script);
}

// The pipe is full before the core sees it, so every byte stays queued and the figures are exact.
void scenario(void) {
    int ends[2];
    char page[4 * KIB] = {0};
    size_t stuffing = 0;
    launch(&writer);
    require(pipe(ends) == 0 && fcntl(ends[1], F_SETFL, O_NONBLOCK) == 0, "pipe");
    while (write(ends[1], page, sizeof page) > 0) {
        stuffing += sizeof page;
    }
    int id = skynet_socket_bind(script.context, ends[1]);
    trace_next(&script);

    queue(id, MIB - 1);
    queue(id, 1);
    queue(id, MIB - 1);
    queue(id, 2);
    queue(id, 6 * MIB - 1);
    queue(id, 1);
    queue(id, 1);
    for (; stuffing > 0; stuffing -= sizeof page) {
        require(read(ends[0], page, sizeof page) == sizeof page, "reading the stuffing");
    }
    trace_peer_read(ends[0], 8 * MIB + 2);
    trace_next(&script);
    trace_remaining_events(&script);
}
