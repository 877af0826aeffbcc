// WARNING tells the owner, whoever wrote, that much is unsent, and with 0 that all has gone.
//@ needs DOUBLING_WARNING
#include "sockets.h"

static struct actor writer = {.label = "writer"};

// The kernel takes an unknown part of the first write, so the figure has a range.
static void expect_warning(int id, int mebibytes) {
    skynet_socket_send(writer.context, id, filled('b', MIB), MIB);
    const struct skynet_socket_message *event = await_message(&script)->data;
    check(event->type == SKYNET_SOCKET_TYPE_WARNING && event->ud / KIB == mebibytes,
          "a WARNING gives the unsent KiB");
}

void scenario(void) {
    launch(&writer);
    struct link link = open_link();
    write_filled(link.id, 'a', BACKLOG_BYTES);
    expect_warning(link.id, 1);
    expect_warning(link.id, 2);
    trace_peer_read(link.peer, BACKLOG_BYTES + 2 * MIB);
    trace_next(&script);
    trace_remaining_events(&writer);
}
