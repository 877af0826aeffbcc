// bind wraps a descriptor that the caller opened.
#include <fcntl.h>

#include "sockets.h"

static struct actor other = {.label = "other"};

static void bind_socket_pair(void) {
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "socketpair");
    int id = skynet_socket_bind(script.context, ends[0]);
    trace_next(&script);
    check(fcntl(ends[0], F_GETFL) & O_NONBLOCK, "it is made non-blocking");

    trace("start does not move it");
    skynet_socket_start(other.context, id);
    trace_remaining_events(&other);
    peer_write(ends[1], "in");
    trace_next(&script);

    skynet_socket_close(script.context, id);
    trace_next(&script);
    peer_write(ends[0], "z");
    trace("close left the descriptor open");
    trace_peer_read(ends[1], 1);
}

static void bind_a_file(void) {
    int fd = open("/dev/null", O_RDONLY);
    int id = skynet_socket_bind(script.context, fd);
    trace_next(&script);
    trace("write to the freed id: %d", write_text(id, "lost"));
    check(close(fd) == 0, "the descriptor is still the caller's");
}

void scenario(void) {
    launch(&other);
    bind_socket_pair();
    bind_a_file();
}
