// Writes keep their order whether they go out directly or wait, and some sockets drop them.
//@ needs ORDERED_WRITES
#include "sockets.h"

enum { RUNS = 26, WRITES_PER_RUN = 40 };

static void write_to_a_slow_reader(void) {
    struct link link = open_link();
    size_t total = 0;
    int failures = 0;
    for (int run = 0; run < RUNS; run++) {
        for (int i = 0; i < WRITES_PER_RUN; i++) {
            size_t size = 1 + run * i;
            failures += write_filled(link.id, 'a' + run, size) != 0;
            total += size;
        }
    }
    trace("%d writes failed", failures);
    trace_peer_read(link.peer, total);

    trace("empty write: %d", skynet_socket_send(script.context, link.id, malloc(1), 0));
    write_filled(link.id, '.', 1);
    trace_peer_read(link.peer, 1);
}

static void write_where_it_is_dropped(void) {
    int port;
    int listener = listen_quietly(LOOPBACK, &port);
    trace("write to an unstarted listener: %d", write_text(listener, "dropped"));
    skynet_socket_start(script.context, listener);
    trace_next(&script);
    trace("write to a listener: %d", write_text(listener, "dropped"));

    struct link client = dial_listener(LOOPBACK, port);
    trace_accept(&client);
    trace("write to an unstarted connection: %d", write_filled(client.id, 'x', 1));
    skynet_socket_start(script.context, client.id);
    trace_next(&script);
    write_filled(client.id, 'y', 1);
    trace_peer_read(client.peer, 1);
}

void scenario(void) {
    write_to_a_slow_reader();
    write_where_it_is_dropped();
    trace_remaining_events(&script);
}
