// A foreign thread that sends a tier its requests, as messages or over TCP, at the times of a
// Poisson process. It never waits for an answer, so a stall counts against every request it delays.
#include "tiers.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

// Von Neumann's method, which needs no libm. The mean is 1.
static double exponential(unsigned short random[3]) {
    for (uint32_t whole = 0;; whole++) {
        double fraction = erand48(random), last = fraction, draw;
        bool odd_run = true;
        for (; (draw = erand48(random)) < last; last = draw)
            odd_run = !odd_run;
        if (odd_run)
            return whole + fraction;
    }
}

static int *accept_services(const struct tier *tier) {
    int *connections = allocate(tier->services * sizeof *connections);
    for (uint32_t i = 0; i < tier->services; i++) {
        int fd = connections[i] = accept(tier->listener, NULL, NULL);
        REQUIRE(fd >= 0 && setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0,
                "cannot accept: %s", strerror(errno));
    }
    return connections;
}

static void *send_arrivals(void *argument) {
    struct tier *tier = argument;
    struct actor *sender = tier->sender;
    int *connections = tier->source == FROM_SOCKET ? accept_services(tier) : NULL;
    size_t size = sizeof(struct request) + tier->payload;
    struct request *request = allocate(size);
    // Every run and every core gets the same times.
    unsigned short random[3] = {0, (unsigned short)tier->services, (unsigned short)tier->rate};
    double mean_gap_ns = (double)NS_PER_SECOND * tier->burst / tier->rate;

    for (int64_t due = clock_ns(CLOCK_MONOTONIC); running();) {
        for (uint32_t i = 0; i < tier->burst; i++, request->key++) {
            tier->arrivals += in_window();
            // Not `due`: this thread's own lateness is not the core's.
            request->ready_ns = clock_ns(CLOCK_MONOTONIC);
            count_one(&sender->sent);
            if (connections != NULL) {
                int fd = connections[request->key % tier->services];
                REQUIRE(write(fd, request, size) == (ssize_t)size, "cannot write a request");
            } else {
                uint32_t to = actor_for_key(tier, request->key)->handle;
                REQUIRE(skynet_send(NULL, sender->handle, to, PTYPE_DATA, 0, request, size) >= 0,
                        "a send failed");
            }
        }
        due += (int64_t)(mean_gap_ns * exponential(random));
        int64_t early = due - clock_ns(CLOCK_MONOTONIC);
        if (early > 0)
            sleep_ns(early);
    }
    count_one(&sender->received);
    return NULL;
}

void arrivals_start(struct skynet_context *ctx, struct tier *tier) {
    REQUIRE(tier->rate > 0 && tier->burst > 0, "tier %s needs a rate and a burst", tier->name);
    if (tier->source == FROM_SOCKET) {
        tier->listener = loopback_bind(SOCK_STREAM, &tier->port);
        REQUIRE(listen(tier->listener, BACKLOG) == 0, "cannot listen: %s", strerror(errno));
    }
    tier->sender = actor_for_thread(ctx);
    // The thread counts as a message in flight, so that the run does not end before it.
    count_one(&tier->sender->sent);
    thread_start(send_arrivals, tier);
}
