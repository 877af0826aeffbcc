// The service `guest NAME PORT`: connects to the room, and answers each line that it hears with the
// next of its own, after a pause. The config key NAME holds its lines.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "skynet.h"
#include "skynet_socket.h"

#define PAUSE "10" // centiseconds

struct guest {
    char name[32];
    const char *lines; // those not yet said
    int socket;
    char heard[256]; // a longer line is cut
    int heard_size;
};

// The timer's answer is a PTYPE_RESPONSE message.
static void think(struct skynet_context *ctx) { skynet_command(ctx, "TIMEOUT", PAUSE); }

static void speak(struct skynet_context *ctx, struct guest *guest) {
    const char *end = strchr(guest->lines, '\n');
    if (!end) {
        skynet_error(ctx, "%s hangs up", guest->name);
        skynet_socket_close(ctx, guest->socket);
        return;
    }
    int size = end + 1 - guest->lines;
    // The core frees the copy once it is sent.
    skynet_socket_send(ctx, guest->socket, strndup(guest->lines, size), size);
    guest->lines += size;
}

// TCP is a stream: an event may hold part of a line, or several lines.
static void hear(struct skynet_context *ctx, struct guest *guest, const char *bytes, int size) {
    for (int i = 0; i < size; i++) {
        if (bytes[i] == '\n') {
            skynet_error(ctx, "%s hears: %.*s", guest->name, guest->heard_size, guest->heard);
            guest->heard_size = 0;
            think(ctx);
        } else if (guest->heard_size < (int)sizeof guest->heard) {
            guest->heard[guest->heard_size++] = bytes[i];
        }
    }
}

static int on_message(struct skynet_context *ctx, void *ud, int type, int session, uint32_t source,
                      const void *msg, size_t size) {
    (void)session, (void)source, (void)size;
    struct guest *guest = ud;
    if (type == PTYPE_RESPONSE) {
        speak(ctx, guest);
    } else if (type == PTYPE_SOCKET) {
        const struct skynet_socket_message *event = msg;
        if (event->type == SKYNET_SOCKET_TYPE_DATA) {
            hear(ctx, guest, event->buffer, event->ud);
            free(event->buffer);
        } else if (event->type == SKYNET_SOCKET_TYPE_ERROR) {
            skynet_error(ctx, "%s cannot reach the room", guest->name);
            skynet_command(ctx, "ABORT", NULL);
        }
    }
    return 0;
}

struct guest *guest_create(void) { return calloc(1, sizeof(struct guest)); }

void guest_release(struct guest *guest) { free(guest); }

int guest_init(struct guest *guest, struct skynet_context *ctx, const char *args) {
    int port;
    if (!args || sscanf(args, "%31s %d", guest->name, &port) != 2) {
        skynet_error(ctx, "usage: guest NAME PORT");
        return 1;
    }
    guest->lines = skynet_command(ctx, "GETENV", guest->name);
    if (!guest->lines) {
        skynet_error(ctx, "the config has no lines for %s", guest->name);
        return 1;
    }
    // What is sent before the connection is made waits for it.
    guest->socket = skynet_socket_connect(ctx, "127.0.0.1", port);
    skynet_callback(ctx, guest, on_message);

    const char *first = skynet_command(ctx, "GETENV", "speaks_first");
    if (first && strcmp(first, guest->name) == 0) {
        think(ctx);
    }
    return 0;
}
