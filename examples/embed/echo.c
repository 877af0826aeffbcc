#include "echo.h"

#include <stdlib.h>
#include <string.h>

#include "skynet.h"
#include "skynet_socket.h"

enum { ANY_PORT = 0, BACKLOG = 1 };

struct echo {
    char *unsent;
    int client;
    char received[256]; // a longer text is cut
    size_t received_size;
};

static void on_timer(struct skynet_context *ctx, struct echo *echo) {
    skynet_error(ctx, "the timer fired");
    skynet_socket_send(ctx, echo->client, echo->unsent, strlen(echo->unsent));
    echo->unsent = NULL; // the core frees it now
    skynet_socket_close(ctx, echo->client);
}

static void on_socket(struct skynet_context *ctx, struct echo *echo, const struct skynet_socket_message *event) {
    switch (event->type) {
    case SKYNET_SOCKET_TYPE_CONNECT:
        // Only the answer to `listen` carries a port.
        if (event->ud != 0) {
            echo->client = skynet_socket_connect(ctx, "127.0.0.1", event->ud);
            skynet_command(ctx, "TIMEOUT", "5");
        }
        break;
    case SKYNET_SOCKET_TYPE_ACCEPT:
        skynet_socket_start(ctx, event->ud);
        break;
    case SKYNET_SOCKET_TYPE_DATA:
        for (int i = 0; i < event->ud && echo->received_size + 1 < sizeof echo->received; i++) {
            echo->received[echo->received_size++] = event->buffer[i];
        }
        free(event->buffer);
        break;
    case SKYNET_SOCKET_TYPE_CLOSE:
        if (event->id != echo->client) {
            skynet_error(ctx, "received: %s", echo->received);
            skynet_command(ctx, "ABORT", NULL);
        }
        break;
    case SKYNET_SOCKET_TYPE_ERROR:
        skynet_error(ctx, "socket %d failed", event->id);
        skynet_command(ctx, "ABORT", NULL);
        break;
    }
}

static int on_message(struct skynet_context *ctx, void *echo, int type, int session, uint32_t source,
                      const void *msg, size_t size) {
    (void)session, (void)source, (void)size;
    if (type == PTYPE_RESPONSE) {
        on_timer(ctx, echo);
    } else if (type == PTYPE_SOCKET) {
        on_socket(ctx, echo, msg);
    }
    return 0;
}

static void *create(void) { return calloc(1, sizeof(struct echo)); }

static int init(void *instance, struct skynet_context *ctx, const char *text) {
    struct echo *echo = instance;
    echo->unsent = strdup(text ? text : "");
    int listener = skynet_socket_listen(ctx, "127.0.0.1", ANY_PORT, BACKLOG);
    if (listener < 0) {
        return 1;
    }
    skynet_socket_start(ctx, listener);
    skynet_callback(ctx, echo, on_message);
    return 0;
}

static void release(void *instance) {
    struct echo *echo = instance;
    free(echo->unsent);
    free(echo);
}

struct skynet_module echo_module = {.name = "echo", .create = create, .init = init, .release = release};
