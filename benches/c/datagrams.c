// The share of datagrams that reach their service, while a thread sends `rate` a second, of
// `payload` bytes, and the tiers (see tiers.h) take up the workers.
#include "bench.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/socket.h>

#include "skynet_socket.h"

// A shorter sleep would be mostly the kernel's timer slack, which is 50 µs.
#define SHORTEST_SLEEP_NS (100 * NS_PER_US)
// A sender that is further behind skips ahead, since catching up would overflow the socket's buffer
// on any core. A guess; at 120,000 a second it is about a seventh of the default buffer.
#define LONGEST_LAG_NS (300 * NS_PER_US)
#define RESEND_NS NS_PER_MS

enum phase { WARM_UP, WINDOW, END };

struct datagram {
    uint64_t number;
    enum phase phase;
};

static int port;
static uint32_t rate, payload_size;
static uint64_t sent, delivered, last_number;
static atomic_bool ended;

CALLBACK(receiver) {
    const struct skynet_socket_message *event = message;
    REQUIRE(event->type == SKYNET_SOCKET_TYPE_UDP, "socket event %d", event->type);
    REQUIRE((uint32_t)event->ud == payload_size, "a datagram arrived as %d bytes", event->ud);
    struct datagram datagram;
    memcpy(&datagram, event->buffer, sizeof datagram);
    free(event->buffer);
    REQUIRE(datagram.number > last_number, "datagram %" PRIu64 " is out of order", datagram.number);
    last_number = datagram.number;
    if (datagram.phase == WINDOW)
        delivered++;
    if (datagram.phase == END)
        ended = true;
    return 0;
}

static void send_datagram(int fd, struct datagram *datagram, enum phase phase) {
    datagram->number++;
    datagram->phase = phase;
    REQUIRE(send(fd, datagram, payload_size, 0) >= 0, "cannot send: %s", strerror(errno));
}

static void *send_datagrams(void *argument UNUSED) {
    int fd = loopback_connect(SOCK_DGRAM, port);
    struct datagram *datagram = allocate(payload_size);
    for (int64_t due = clock_ns(CLOCK_MONOTONIC); running(); due += NS_PER_SECOND / rate) {
        int64_t early = due - clock_ns(CLOCK_MONOTONIC);
        if (early > SHORTEST_SLEEP_NS)
            sleep_ns(early);
        else if (early < -LONGEST_LAG_NS)
            due -= early;
        enum phase phase = window_opened ? WINDOW : WARM_UP;
        sent += phase == WINDOW;
        send_datagram(fd, datagram, phase);
    }
    // Loopback keeps the order, so whatever has not come before one of these is lost.
    for (; !ended; sleep_ns(RESEND_NS))
        send_datagram(fd, datagram, END);
    return NULL;
}

static bool has_ended(void) {
    return ended;
}

static void report(struct window window) {
    REQUIRE(delivered > 0, "no datagram of the window arrived");
    finish("delivered=%g offered=%g", (double)delivered / (double)sent,
           (double)sent / window.seconds);
}

void datagrams_start(struct skynet_context *ctx) {
    rate = setting(ctx, "rate");
    payload_size = setting(ctx, "payload");
    REQUIRE(rate > 0 && payload_size >= sizeof(struct datagram), "rate or payload is too small");
    port = loopback_free_port(SOCK_DGRAM);
    skynet_callback(ctx, NULL, receiver);
    REQUIRE(skynet_socket_udp(ctx, HOST, port) >= 0, "cannot bind UDP port %d", port);
    tiers_launch(ctx);
    thread_start(send_datagrams, NULL);
    measure_start(ctx, (struct measurement){.settled = has_ended, .report = report});
}
