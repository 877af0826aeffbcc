// Socket requests keep their causal order across services, and so do a socket's events.
//@ threads 1 8
//@ needs ORDERED_WRITES
#include "sockets.h"

enum { WRITES = 26, WRITE_BYTES = 20 * KIB };

static struct link client;
static atomic_int closed;

// Two of these take turns to write the next letter; the last one closes.
static void write_in_turn(struct actor *self, struct message *turn) {
    if (turn->session == WRITES) {
        skynet_socket_close(script.context, client.id);
        count_up(&closed);
        return;
    }
    void *letters = filled('a' + turn->session, WRITE_BYTES);
    skynet_socket_send(self->context, client.id, letters, WRITE_BYTES);
    skynet_send(self->context, 0, turn->source, PTYPE_TEXT, turn->session + 1, NULL, 0);
}

static struct actor agent = {.label = "agent", .on_message = write_in_turn};
static struct actor gate = {.label = "gate", .on_message = write_in_turn};

void scenario(void) {
    int port;
    launch(&agent);
    launch(&gate);
    int listener = listen_quietly(LOOPBACK, &port);

    trace("the peer connects and writes before anything is started");
    client = dial_listener(LOOPBACK, port);
    peer_write(client.peer, "early");
    skynet_socket_start(script.context, listener);
    trace_next(&script);
    trace_accept(&client);

    trace("start, then write without waiting");
    skynet_socket_start(script.context, client.id);
    write_filled(client.id, '!', 1);
    trace_next(&script);
    trace_next(&script);

    send_text(&gate, &agent, 0, "your turn");
    await_count(&closed, 1);
    trace_peer_read_to_end(client.peer);
    trace_next(&script);
}
