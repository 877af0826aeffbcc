// skynet_socket_sendbuffer: a raw pointer is only lent, so what cannot be sent at once is copied.
//@ needs SENDBUFFER
#include "sockets.h"

typedef int send_function(struct skynet_context *, struct socket_sendbuffer *);

static int lend(send_function *send_buffer, int id, char fill, size_t size) {
    char *bytes = filled(fill, size);
    struct socket_sendbuffer buffer = {id, SOCKET_BUFFER_RAWPOINTER, bytes, size};
    int result = send_buffer(script.context, &buffer);
    memset(bytes, '?', size);
    free(bytes);
    return result;
}

void scenario(void) {
    struct link link = open_link();
    trace("sent at once: %d", lend(skynet_socket_sendbuffer, link.id, 'a', 3));
    trace("sent in part: %d", lend(skynet_socket_sendbuffer, link.id, 'b', BACKLOG_BYTES));
    trace("queued: %d", lend(skynet_socket_sendbuffer, link.id, 'c', 3));
    struct socket_sendbuffer owned = {link.id, SOCKET_BUFFER_MEMORY, filled('d', 3), 3};
    trace("handed over: %d", skynet_socket_sendbuffer(script.context, &owned));
    trace("low priority: %d", lend(skynet_socket_sendbuffer_lowpriority, link.id, 'e', 3));
    trace_peer_read(link.peer, BACKLOG_BYTES + 4 * 3);

    trace("unknown id: %d", lend(skynet_socket_sendbuffer, UNKNOWN_ID, 'x', 3));
    trace("unknown id, low: %d", lend(skynet_socket_sendbuffer_lowpriority, UNKNOWN_ID, 'x', 3));
}
