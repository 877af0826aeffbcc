// Out of descriptors, the listener reports an error, drops that connection, and carries on.
//@ needs SPARE_DESCRIPTOR KERNEL_LIMITS
#include <sys/resource.h>

#include "sockets.h"

enum { DESCRIPTOR_LIMIT = 128 };

void scenario(void) {
    int port, hoard[DESCRIPTOR_LIMIT], hoarded = 0;
    skynet_socket_start(script.context, listen_quietly(LOOPBACK, &port));
    trace_next(&script);
    int dropped = bound_socket(LOOPBACK, SOCK_STREAM, "dropped");

    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = DESCRIPTOR_LIMIT;
    require(setrlimit(RLIMIT_NOFILE, &limit) == 0, "setrlimit");
    while (hoarded < DESCRIPTOR_LIMIT && (hoard[hoarded] = dup(STDIN_FILENO)) >= 0) {
        hoarded++;
    }
    connect_to(dropped, LOOPBACK, port);
    trace_next(&script);
    trace_peer_read_to_end(dropped);

    while (hoarded > 0) {
        close(hoard[--hoarded]);
    }
    struct link client = dial_listener(LOOPBACK, port);
    trace_accept(&client);
    trace_remaining_events(&script);
}
