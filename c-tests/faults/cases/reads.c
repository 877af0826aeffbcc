// Taking data and connections from the kernel.
#include <errno.h>
#include <sys/syscall.h>

#include "gauges.h"
#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>

#include "streams.h"

static int events_for_a_packet(const struct link *link, int size) {
    int events = 0;
    peer_write_pattern(link->peer, size);
    for (int left = size; left > 0; events++) {
        left -= next_event(&script)->ud;
    }
    return events;
}

CASE(packets_of_a_steady_size_are_not_split) {
    const int sizes[] = {65, 100, 700, 1400, 5000};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        struct link link = open_link();
        // The read size has to grow first.
        events_for_a_packet(&link, sizes[i]);
        events_for_a_packet(&link, sizes[i]);
        for (int packet = 0; packet < 4; packet++) {
            check(events_for_a_packet(&link, sizes[i]) == 1, "a packet is one DATA event");
        }
    }
}

static atomic_int accept_error;

// Takes the C library's place in a `//@ preload` case.
EXPORT int accept4(int fd, __SOCKADDR_ARG address, socklen_t *size, int flags) {
    if (accept_error != 0) {
        errno = accept_error;
        return -1;
    }
    return syscall(SYS_accept4, fd, address.__sockaddr__, size, flags);
}

//@ preload
//@ native
CASE(listener_pauses_on_an_error_that_leaves_the_connection_waiting) {
    int port, listener = started_listener(&port);
    accept_error = EPERM;
    dial_listener(LOOPBACK, port);
    const struct skynet_socket_message *event = next_event(&script);
    check(event->type == SKYNET_SOCKET_TYPE_ERROR && strcmp(text_of(event), strerror(EPERM)) == 0,
          "the owner is told the cause");
    check_nothing_spins();

    accept_error = 0;
    while ((event = next_event(&script))->type == SKYNET_SOCKET_TYPE_ERROR) {
    }
    check(event->type == SKYNET_SOCKET_TYPE_ACCEPT && event->id == listener,
          "the waiting connection is accepted afterwards");
}

static int bind_and_await_data(int fd) {
    int id = skynet_socket_bind(script.context, fd);
    require(next_event_is(&script, SKYNET_SOCKET_TYPE_CONNECT, id), "binding");
    const struct skynet_socket_message *event = next_event(&script);
    return event->type == SKYNET_SOCKET_TYPE_DATA ? event->ud : -1;
}

// A read that is too short for its record fails.
CASE(bound_inotify_descriptor_gives_a_long_file_name) {
    char name[200] = "";
    int fd = inotify_init();
    require(inotify_add_watch(fd, ".", IN_CREATE) >= 0, "watching the folder");
    close(creat(memset(name, 'n', sizeof name - 1), 0600));
    check(bind_and_await_data(fd) > (int)sizeof name, "the event arrives whole");
}

// A read that is too short for its record cuts it.
CASE(bound_datagram_socket_gives_whole_records) {
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0, "socketpair");
    peer_write_pattern(ends[1], LARGEST_PIECE);
    check(bind_and_await_data(ends[0]) == LARGEST_PIECE, "the record arrives whole");
}

static atomic_int bound_pipe = -1, reads_of_an_empty_pipe;

// Slow, so that another worker is told of the same data meanwhile.
EXPORT ssize_t read(int fd, void *buffer, size_t size) {
    int waiting;
    if (fd == bound_pipe && ioctl(fd, FIONREAD, &waiting) == 0) {
        reads_of_an_empty_pipe += waiting == 0;
        usleep(5000);
    }
    return syscall(SYS_read, fd, buffer, size);
}

// Another process may make the descriptor block, as a shell does to a terminal that they share.
//@ preload
//@ native
//@ set thread 4
CASE(bound_descriptor_is_never_read_when_empty) {
    int ends[2];
    require(pipe(ends) == 0 && write(ends[1], "x", 1) == 1, "pipe");
    bound_pipe = ends[0];
    int bytes = bind_and_await_data(ends[0]);
    while (bytes < 20 && write(ends[1], "x", 1) == 1) {
        bytes += next_event(&script)->ud;
    }
    check(bytes == 20 && reads_of_an_empty_pipe == 0, "each read finds data");
}
