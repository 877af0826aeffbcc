// The servers that the load generator drives, on loopback `port`. The generator checks the bytes.
// TCP connections are dealt out to `services` handlers. Each is greeted with one byte, and then, by
// `mode`, is echoed, hung up on, or sent whatever any connection sends.
#include "bench.h"

#include "skynet_socket.h"

// The size of skynet's socket table.
#define MAX_CONNECTIONS 65536

static struct actor *handlers;
static uint32_t handler_count, accepted;
static bool hangs_up, broadcasts;
static int audience[MAX_CONNECTIONS];
static uint32_t audience_size;

static void announce_ready(void) {
    puts("ready");
    fflush(stdout);
}

static void write_copy(struct skynet_context *ctx, int id, const char *bytes, int size) {
    char *copy = malloc((size_t)size);
    REQUIRE(copy != NULL, "out of memory");
    skynet_socket_send(ctx, id, memcpy(copy, bytes, (size_t)size), size);
}

static void greet(struct skynet_context *ctx, int id) {
    write_copy(ctx, id, "!", 1);
    if (hangs_up)
        skynet_socket_close(ctx, id);
    if (broadcasts) {
        REQUIRE(audience_size < MAX_CONNECTIONS, "too many connections");
        audience[audience_size++] = id;
    }
}

static void relay(struct skynet_context *ctx, const struct skynet_socket_message *data) {
    if (!broadcasts) {
        skynet_socket_send(ctx, data->id, data->buffer, data->ud);
        return;
    }
    for (uint32_t i = 0; i < audience_size; i++)
        write_copy(ctx, audience[i], data->buffer, data->ud);
    free(data->buffer);
}

CALLBACK(handler) {
    if (type == PTYPE_DATA) {
        skynet_socket_start(ctx, session);
        skynet_socket_nodelay(ctx, session);
        return 0;
    }
    const struct skynet_socket_message *event = message;
    switch (event->type) {
    case SKYNET_SOCKET_TYPE_CONNECT:
        greet(ctx, event->id);
        break;
    case SKYNET_SOCKET_TYPE_DATA:
        relay(ctx, event);
        break;
    case SKYNET_SOCKET_TYPE_CLOSE:
    case SKYNET_SOCKET_TYPE_ERROR:
        if (!hangs_up)
            skynet_socket_shutdown(ctx, event->id);
        break;
    }
    return 0;
}

CALLBACK(acceptor) {
    const struct skynet_socket_message *event = message;
    REQUIRE(event->type != SKYNET_SOCKET_TYPE_ERROR, "the listener failed: %.*s",
            (int)(size - sizeof *event), (const char *)(event + 1));
    if (event->type == SKYNET_SOCKET_TYPE_ACCEPT)
        skynet_send(ctx, 0, handlers[accepted++ % handler_count].handle, PTYPE_DATA, event->ud,
                    NULL, 0);
    return 0;
}

void tcp_start(struct skynet_context *ctx) {
    const char *mode = text_setting(ctx, "mode");
    hangs_up = strcmp(mode, "hang_up") == 0;
    broadcasts = strcmp(mode, "broadcast") == 0;
    REQUIRE(hangs_up || broadcasts || strcmp(mode, "echo") == 0, "no TCP mode is named %s", mode);
    handler_count = setting(ctx, "services");
    REQUIRE(broadcasts ? handler_count == 1 : handler_count > 0, "wrong number of services for %s",
            mode);
    handlers = actors_launch(ctx, handler_count, handler);

    skynet_callback(ctx, NULL, acceptor);
    int listener = skynet_socket_listen(ctx, HOST, (int)setting(ctx, "port"), BACKLOG);
    REQUIRE(listener >= 0, "cannot listen on TCP port %s", text_setting(ctx, "port"));
    skynet_socket_start(ctx, listener);
    announce_ready();
}

// The tiers (see tiers.h) run until the node is killed.
void tcp_beside_tiers_start(struct skynet_context *ctx) {
    tiers_launch(ctx);
    tcp_start(ctx);
}

CALLBACK(datagram_echo) {
    struct skynet_socket_message *event = (struct skynet_socket_message *)message;
    REQUIRE(event->type == SKYNET_SOCKET_TYPE_UDP, "socket event %d on the UDP socket",
            event->type);
    int address_size;
    const char *sender = skynet_socket_udp_address(event, &address_size);
    // The address lies in the event's buffer, so that is lent to the send and not handed over.
    struct socket_sendbuffer reply = {event->id, SOCKET_BUFFER_RAWPOINTER, event->buffer,
                                      (size_t)event->ud};
    skynet_socket_udp_sendbuffer(ctx, sender, &reply);
    free(event->buffer);
    return 0;
}

void udp_start(struct skynet_context *ctx) {
    skynet_callback(ctx, NULL, datagram_echo);
    REQUIRE(skynet_socket_udp(ctx, HOST, (int)setting(ctx, "port")) >= 0, "cannot bind UDP port %s",
            text_setting(ctx, "port"));
    announce_ready();
}
