// Failures of accept(2), from a stand-in that `//@ preload` puts before the C library's.
#include "gauges.h"
#include "streams.h"

// Each call fails with `failure` while `failures_left` is above 0.
static atomic_int failure, failures_left;

EXPORT int accept4(int fd, struct sockaddr *restrict peer, socklen_t *restrict size, int flags) {
    if (failures_left > 0) {
        failures_left--;
        errno = failure;
        return -1;
    }
    __typeof__(accept4) *real = dlsym(RTLD_NEXT, "accept4");
    return real(fd, peer, size, flags);
}

// A security module's refusal is one such error. Retrying at once would spin.
//@ preload
//@ native
CASE(error_that_leaves_the_connection_waiting_pauses_the_listener) {
    const int errors[] = {EPERM, ENOBUFS};
    int port, listener = started_listener(&port);
    for (int i = 0; i < COUNT_OF(errors); i++) {
        enum { MANY = 1000000, MOST_TRIES = 1000 };
        failure = errors[i];
        failures_left = MANY;
        connect_to(socket(AF_INET, SOCK_STREAM, 0), LOOPBACK, port);
        check_nothing_spins();
        check(MANY - atomic_exchange(&failures_left, 0) < MOST_TRIES, "it tries only now and then");
        const struct skynet_socket_message *event = next_event(&script);
        check(event->type == SKYNET_SOCKET_TYPE_ERROR && event->id == listener &&
                  strcmp(text_of(event), strerror(errors[i])) == 0,
              "the owner gets an ERROR with the cause");
        while (event->type == SKYNET_SOCKET_TYPE_ERROR) {
            event = next_event(&script);
        }
        check(event->type == SKYNET_SOCKET_TYPE_ACCEPT, "the connection is accepted afterwards");
    }
}

//@ preload
CASE(error_of_one_connection_is_passed_over) {
    int port, listener = started_listener(&port);
    failure = ECONNABORTED;
    failures_left = 3;
    dial_listener(LOOPBACK, port);
    check(next_event_is(&script, SKYNET_SOCKET_TYPE_ACCEPT, listener), "the next event is ACCEPT");
    check(failures_left == 0, "the stand-in was called");
}

// gVisor does not pass a listener's keepalive on. Nor can this listener, which has none.
CASE(accepted_socket_has_keepalive_of_its_own) {
    int port, keepalive = 0;
    started_listener(&port);
    setsockopt(find_descriptor(SOCK_STREAM, port, 0), SOL_SOCKET, SO_KEEPALIVE, &keepalive, sizeof keepalive);
    struct link link = dial_listener(LOOPBACK, port);
    trace_accept(&link);
    getsockopt(link.core_fd, SOL_SOCKET, SO_KEEPALIVE, &keepalive, &(socklen_t){sizeof keepalive});
    check(keepalive, "it is on");
}
