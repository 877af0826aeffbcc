// The service `room NAME NAME`: listens on loopback, launches two guests, and passes what each one
// sends to the other. When a guest hangs up, it ends the node.

#include <stdio.h>
#include <stdlib.h>

#include "skynet.h"
#include "skynet_socket.h"

enum { SEATS = 2, ANY_PORT = 0 };

struct room {
    char names[SEATS][32];
    int sockets[SEATS];
    int seated;
};

static void launch_guests(struct skynet_context *ctx, struct room *room, int port) {
    skynet_error(ctx, "the room listens on 127.0.0.1:%d", port);
    for (int i = 0; i < SEATS; i++) {
        char launch[64];
        snprintf(launch, sizeof launch, "guest %s %d", room->names[i], port);
        if (!skynet_command(ctx, "LAUNCH", launch)) {
            skynet_command(ctx, "ABORT", NULL);
            return;
        }
    }
}

// A socket is not read until it is started, so nothing is said to an empty seat.
static void seat(struct skynet_context *ctx, struct room *room, int socket) {
    if (room->seated == SEATS) {
        skynet_socket_close(ctx, socket);
        return;
    }
    room->sockets[room->seated++] = socket;
    if (room->seated == SEATS) {
        skynet_socket_start(ctx, room->sockets[0]);
        skynet_socket_start(ctx, room->sockets[1]);
    }
}

// The core calls this for each message, one at a time, so the room needs no lock.
static int on_message(struct skynet_context *ctx, void *ud, int type, int session, uint32_t source,
                      const void *msg, size_t size) {
    (void)session, (void)source, (void)size;
    struct room *room = ud;
    if (type != PTYPE_SOCKET) {
        return 0;
    }
    const struct skynet_socket_message *event = msg;
    switch (event->type) {
    case SKYNET_SOCKET_TYPE_CONNECT:
        // Only the answer to `listen` carries a port.
        if (event->ud != 0) {
            launch_guests(ctx, room, event->ud);
        }
        break;
    case SKYNET_SOCKET_TYPE_ACCEPT:
        seat(ctx, room, event->ud);
        break;
    case SKYNET_SOCKET_TYPE_DATA: {
        // The buffer is ours to free. Sending it hands that duty on.
        int other = event->id == room->sockets[0] ? room->sockets[1] : room->sockets[0];
        skynet_socket_send(ctx, other, event->buffer, event->ud);
        break;
    }
    case SKYNET_SOCKET_TYPE_CLOSE:
    case SKYNET_SOCKET_TYPE_ERROR:
        if (event->id == room->sockets[0] || event->id == room->sockets[1]) {
            skynet_error(ctx, "a guest has left, so the room closes");
            skynet_command(ctx, "ABORT", NULL);
        }
        break;
    }
    return 0; // the core frees `msg`
}

// The core finds these three by the module's name.

struct room *room_create(void) { return calloc(1, sizeof(struct room)); }

void room_release(struct room *room) { free(room); }

int room_init(struct room *room, struct skynet_context *ctx, const char *args) {
    if (!args || sscanf(args, "%31s %31s", room->names[0], room->names[1]) != SEATS) {
        skynet_error(ctx, "usage: room NAME NAME");
        return 1;
    }
    int listener = skynet_socket_listen(ctx, "127.0.0.1", ANY_PORT, SEATS);
    if (listener < 0) {
        return 1;
    }
    skynet_socket_start(ctx, listener);
    skynet_callback(ctx, room, on_message);
    return 0;
}
