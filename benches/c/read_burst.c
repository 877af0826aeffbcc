// The longest gap between the firings of a one-tick timer, while the node reads a burst: a service
// starts `connections` sockets at once, each with `payload` bytes waiting. A sample is one burst.
#include "bench.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "skynet_socket.h"

#define POLL_NS NS_PER_MS

static struct payload payload;
static uint32_t connection_count, sink_handle;
static int port;
static int *sockets;
static _Atomic uint64_t accepted, bytes_read, firings;
static _Atomic int64_t longest_gap;
static atomic_bool bursts_ended;

CALLBACK(ticker) {
    static int64_t fired_at;
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    if (now - fired_at > longest_gap)
        longest_gap = now - fired_at;
    fired_at = now;
    count_one(&firings);
    set_timeout(ctx, 1);
    return 0;
}

CALLBACK(sink) {
    if (type == PTYPE_KICK) {
        for (uint32_t i = 0; i < connection_count; i++)
            skynet_socket_start(ctx, sockets[i]);
        return 0;
    }
    const struct skynet_socket_message *event = message;
    REQUIRE(event->type != SKYNET_SOCKET_TYPE_ERROR, "socket %d failed", event->id);
    if (event->type == SKYNET_SOCKET_TYPE_ACCEPT) {
        sockets[accepted % connection_count] = event->ud;
        count_one(&accepted);
    } else if (event->type == SKYNET_SOCKET_TYPE_DATA) {
        bytes_read += (uint64_t)event->ud;
        free(event->buffer);
    } else if (event->type == SKYNET_SOCKET_TYPE_CLOSE) {
        skynet_socket_close(ctx, event->id);
    }
    return 0;
}

// measure.c ends the run if this waits for ever.
static void await_count(const _Atomic uint64_t *counter, uint64_t least) {
    while (count_of(counter) < least)
        sleep_ns(POLL_NS);
}

// The first may have been under way already; the gap before the second covers the present moment.
static void await_timer(void) {
    await_count(&firings, count_of(&firings) + 2);
}

// Returns how many bytes the kernel took, which is fewer where its buffers are small.
static uint64_t connect_and_fill(int *connections) {
    uint64_t written = 0;
    for (uint32_t i = 0; i < connection_count; i++) {
        connections[i] = loopback_connect(SOCK_STREAM, port);
        ssize_t size = send(connections[i], payload.bytes, payload.size, MSG_DONTWAIT);
        REQUIRE(size > 0, "cannot fill a connection: %s", strerror(errno));
        written += (uint64_t)size;
    }
    return written;
}

static void *send_bursts(void *argument UNUSED) {
    int *connections = allocate(connection_count * sizeof *connections);
    uint64_t written = 0;
    for (uint64_t burst = 1; running(); burst++) {
        written += connect_and_fill(connections);
        await_count(&accepted, burst * connection_count);
        await_timer();
        longest_gap = 0;
        skynet_send(NULL, sink_handle, sink_handle, PTYPE_KICK, 0, NULL, 0);
        await_count(&bytes_read, written);
        await_timer();
        REQUIRE(bytes_read == written, "more bytes were read than written");
        record_sample(longest_gap);
        for (uint32_t i = 0; i < connection_count; i++)
            close(connections[i]);
    }
    bursts_ended = true;
    return NULL;
}

static bool have_bursts_ended(void) {
    return bursts_ended;
}

void read_burst_start(struct skynet_context *ctx) {
    static struct actor ticker_state;
    connection_count = setting(ctx, "connections");
    REQUIRE(connection_count > 0, "connections must be 1 or more");
    payload = payload_make(ctx);
    sockets = allocate(connection_count * sizeof *sockets);
    skynet_send(ctx, 0, service_launch(ctx, ticker, &ticker_state), PTYPE_KICK, 0, NULL, 0);

    sink_handle = skynet_current_handle();
    skynet_callback(ctx, NULL, sink);
    port = loopback_free_port(SOCK_STREAM);
    int listener = skynet_socket_listen(ctx, HOST, port, BACKLOG);
    REQUIRE(listener >= 0, "cannot listen on TCP port %d", port);
    skynet_socket_start(ctx, listener);
    thread_start(send_bursts, NULL);
    measure_start(ctx, (struct measurement){.sampled = true, .settled = have_bursts_ended});
}
