// An echo server for clients.py: a gate accepts, and hands each connection to an agent. Each
// connection must get one CLOSE, and its DATA between CONNECT and that.
#ifndef ECHO_H
#define ECHO_H

#include "load.h"
#include "sockets.h"

enum { AGENTS = 16, READS_PER_PAUSE = 8 };
enum phase { UNUSED_ID, ACCEPTED, STARTED, CLOSED };

static struct actor gate, agents[AGENTS];
static int listener, connection_count;
// For each connection of the round. Their ids follow the listener's.
static _Atomic enum phase *phases;
static atomic_int listening_port, listener_events, connections_closed;
static atomic_long bytes_echoed, socket_errors;

static _Atomic enum phase *phase_of(int id) {
    MUST(id > listener && id - listener <= connection_count, "id %d is of this round", id);
    return &phases[id - listener - 1];
}

static void echo(struct actor *self, const struct skynet_socket_message *event) {
    MUST(*phase_of(event->id) == STARTED, "id %d has DATA between CONNECT and CLOSE", event->id);
    bytes_echoed += event->ud;
    // One priority for each connection keeps its bytes in order.
    if (event->id % 2) {
        skynet_socket_send(self->context, event->id, event->buffer, event->ud);
    } else {
        skynet_socket_send_lowpriority(self->context, event->id, event->buffer, event->ud);
    }
    if (event->ud % READS_PER_PAUSE == 0) {
        skynet_socket_pause(self->context, event->id);
        skynet_socket_start(self->context, event->id);
    }
}

// The gate gets these too, for a connection that is reset before its agent starts it.
static void on_connection_event(struct actor *self, struct message *message) {
    const struct skynet_socket_message *event = message->data;
    enum phase accepted = ACCEPTED;
    switch (event->type) {
    case SKYNET_SOCKET_TYPE_CONNECT:
        atomic_compare_exchange_strong(phase_of(event->id), &accepted, STARTED);
        break;
    case SKYNET_SOCKET_TYPE_DATA:
        echo(self, event);
        break;
    case SKYNET_SOCKET_TYPE_ERROR:
        socket_errors++; // a reset, which a CLOSE follows, or a start that came after the end
        break;
    case SKYNET_SOCKET_TYPE_CLOSE:
        MUST(atomic_exchange(phase_of(event->id), CLOSED) != CLOSED, "id %d has one CLOSE",
             event->id);
        skynet_socket_close(self->context, event->id);
        count_up(&connections_closed);
        break;
    }
}

static void on_agent_message(struct actor *self, struct message *message) {
    if (message->type == TYPE_NEXT) {
        skynet_socket_start(self->context, message->session);
    } else {
        on_connection_event(self, message);
    }
}

static void on_gate_message(struct actor *self, struct message *message) {
    const struct skynet_socket_message *event = message->data;
    if (message->type == TYPE_NEXT) {
        listener = skynet_socket_listen(self->context, LOOPBACK, 0, SOMAXCONN);
        require(listener >= 0, "skynet_socket_listen");
        skynet_socket_start(self->context, listener);
    } else if (event->id != listener) {
        on_connection_event(self, message);
    } else if (event->type == SKYNET_SOCKET_TYPE_ACCEPT) {
        int id = event->ud;
        MUST(atomic_exchange(phase_of(id), ACCEPTED) == UNUSED_ID, "id %d has ACCEPT first", id);
        skynet_send(self->context, 0, agents[id % AGENTS].handle, TYPE_NEXT, id, NULL, 0);
    } else {
        MUST(event->type != SKYNET_SOCKET_TYPE_ERROR, "the listener has no error: %s",
             quoted_bytes(event + 1, message->size - sizeof *event));
        if (event->ud != 0) {
            listening_port = event->ud;
        }
        count_up(&listener_events);
    }
}

static void launch_echo_server(int connections) {
    connection_count = connections;
    phases = calloc(connections, sizeof *phases);
    gate = (struct actor){"gate", .on_message = on_gate_message};
    launch(&gate);
    for (int i = 0; i < AGENTS; i++) {
        agents[i] = (struct actor){"agent", .on_message = on_agent_message};
        launch(&agents[i]);
    }
}

// Returns the port.
static int begin_echoes(void) {
    memset(phases, 0, connection_count * sizeof *phases);
    connections_closed = listener_events = 0;
    prompt(&gate);
    await_count(&listener_events, 1);
    return listening_port;
}

static void await_connections_closed(void) {
    await_count(&connections_closed, connection_count);
    skynet_socket_close(script.context, listener);
    await_count(&listener_events, 3); // a CONNECT each for listen and start, and the CLOSE
    for (int i = 0; i < AGENTS; i++) {
        settle(&agents[i]);
    }
}

#endif
