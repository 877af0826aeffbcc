// A service may use its sockets from _release, as Lua's finalizers do.
#include "sockets.h"

static struct link connection;

static void say_goodbye(struct actor *self) {
    skynet_socket_send(self->context, connection.id, filled('g', 7), 7);
    skynet_socket_close(self->context, connection.id);
}

static struct actor owner = {.label = "owner", .on_release = say_goodbye};

void scenario(void) {
    launch(&owner);
    connection = open_link();
    skynet_socket_start(owner.context, connection.id);
    trace_next(&owner);
    command_on(&script, "KILL", &owner);
    await_count(&owner.released, 1);
    trace_peer_read_to_end(connection.peer);
    trace_descriptor_closed(&connection);
}
