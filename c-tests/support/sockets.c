#include "sockets.h"

#include <netdb.h>
#include <netinet/in.h>

enum {
    // Fixed kernel buffers, so that a write of BACKLOG_BYTES always leaves most of it unsent.
    KERNEL_BUFFER = 64 * KIB,
    // Scenarios open a few dozen descriptors at most.
    MAX_DESCRIPTOR = 256,
    // Too short a pause can only hide an unwanted event; it cannot fail a correct core.
    QUIET_MICROSECONDS = 15000,
    POLL_MICROSECONDS = 500,
};

static void set_option(int fd, int option, int value) {
    require(setsockopt(fd, SOL_SOCKET, option, &value, sizeof value) == 0, "setsockopt");
}

static struct addrinfo *numeric_address(const char *host, int port) {
    char service[sizeof "65535"];
    snprintf(service, sizeof service, "%d", port);
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV}, *address;
    require(getaddrinfo(host, service, &hints, &address) == 0, "getaddrinfo");
    return address;
}

// The port at one end of a socket, or -1.
static int port_of(int fd, bool remote) {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address = {0};
    socklen_t size = sizeof address;
    if ((remote ? getpeername(fd, &address.any, &size) : getsockname(fd, &address.any, &size))) {
        return -1;
    }
    switch (address.any.sa_family) {
    case AF_INET:
        return ntohs(address.v4.sin_port);
    case AF_INET6:
        return ntohs(address.v6.sin6_port);
    default:
        return -1;
    }
}

int local_port(int fd) {
    return port_of(fd, false);
}

int bound_socket(const char *host, int type, const char *label) {
    struct addrinfo *address = numeric_address(host, 0);
    int fd = socket(address->ai_family, type, 0);
    require(bind(fd, address->ai_addr, address->ai_addrlen) == 0, "bind");
    freeaddrinfo(address);
    set_option(fd, SO_REUSEADDR, 1);
    set_option(fd, SO_RCVBUF, KERNEL_BUFFER);

    char port[sizeof "-2147483648"];
    snprintf(port, sizeof port, "%d", local_port(fd));
    trace_alias(port, label);
    return fd;
}

void connect_to(int fd, const char *host, int port) {
    struct addrinfo *address = numeric_address(host, port);
    require(connect(fd, address->ai_addr, address->ai_addrlen) == 0, "connect");
    freeaddrinfo(address);
}

void peer_write(int fd, const char *text) {
    require(write(fd, text, strlen(text)) == (ssize_t)strlen(text), "the peer's write");
}

void trace_peer_read(int fd, size_t size) {
    char *summary, chunk[4 * KIB], repeated = 0;
    size_t summary_size, repeats = 0;
    FILE *runs = open_memstream(&summary, &summary_size);
    while (size > 0) {
        ssize_t got = read(fd, chunk, size < sizeof chunk ? size : sizeof chunk);
        require(got >= 0, "the peer's read");
        if (got == 0) {
            break;
        }
        size -= got;
        for (ssize_t i = 0; i < got; i++, repeats++) {
            if (chunk[i] != repeated && repeats > 0) {
                fprintf(runs, " %zu*%c", repeats, repeated);
                repeats = 0;
            }
            repeated = chunk[i];
        }
    }
    if (repeats > 0) {
        fprintf(runs, " %zu*%c", repeats, repeated);
    }
    fclose(runs);
    trace("peer reads%s%s", summary, size > 0 ? " EOF" : "");
    free(summary);
}

void trace_peer_read_to_end(int fd) {
    trace_peer_read(fd, SIZE_MAX);
}

void peer_reset(int fd) {
    struct linger at_once = {.l_onoff = 1, .l_linger = 0};
    require(setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once) == 0, "SO_LINGER");
    close(fd);
}

int find_descriptor(int type, int local, int remote) {
    for (int fd = 0; fd < MAX_DESCRIPTOR; fd++) {
        int its_type = 0;
        socklen_t size = sizeof its_type;
        getsockopt(fd, SOL_SOCKET, SO_TYPE, &its_type, &size);
        if (its_type == type && local_port(fd) == local &&
            (remote == 0 || port_of(fd, true) == remote)) {
            return fd;
        }
    }
    return -1;
}

static void find_core_end(struct link *link) {
    struct stat status;
    link->core_fd = find_descriptor(SOCK_STREAM, port_of(link->peer, true), local_port(link->peer));
    require(fstat(link->core_fd, &status) == 0, "finding the core's descriptor");
    link->core_inode = status.st_ino;
    set_option(link->core_fd, SO_SNDBUF, KERNEL_BUFFER);
}

int listen_quietly(const char *host, int *port) {
    int reservation = bound_socket(host, SOCK_STREAM, "listener");
    *port = local_port(reservation);
    int id = skynet_socket_listen(script.context, host, *port, SOMAXCONN);
    require(id >= 0, "skynet_socket_listen");
    close(reservation);
    settle_sockets();
    forget_mail(&script);
    return id;
}

struct link open_link(void) {
    int server = bound_socket(LOOPBACK, SOCK_STREAM, "peer");
    require(listen(server, 1) == 0, "listen");
    struct link link = {.id = skynet_socket_connect(script.context, LOOPBACK, local_port(server))};
    const struct skynet_socket_message *event = await_message(&script)->data;
    require(event->type == SKYNET_SOCKET_TYPE_CONNECT && event->id == link.id, "opening a link");
    link.peer = accept(server, NULL, NULL);
    close(server);
    find_core_end(&link);
    return link;
}

struct link dial_listener(const char *host, int port) {
    struct link link = {.peer = bound_socket(host, SOCK_STREAM, "peer")};
    connect_to(link.peer, host, port);
    return link;
}

void trace_accept(struct link *link) {
    const struct message *message = await_message(&script);
    trace_message(&script, message);
    link->id = ((const struct skynet_socket_message *)message->data)->ud;
    find_core_end(link);
}

bool core_holds_descriptor(const struct link *link) {
    struct stat status;
    return fstat(link->core_fd, &status) == 0 && status.st_ino == link->core_inode;
}

void trace_descriptor_closed(const struct link *link) {
    while (core_holds_descriptor(link)) {
        usleep(POLL_MICROSECONDS);
    }
    trace("the descriptor of id %d is closed", link->id);
}

void *filled(char fill, size_t size) {
    return memset(malloc(size), fill, size);
}

int write_filled(int id, char fill, size_t size) {
    return skynet_socket_send(script.context, id, filled(fill, size), size);
}

int write_text(int id, const char *text) {
    return skynet_socket_send(script.context, id, strdup(text), strlen(text));
}

void settle_sockets(void) {
    // Requests are served in order, and starting an unknown id is always answered.
    static struct actor barrier = {.label = "barrier"};
    if (barrier.handle == 0) {
        launch(&barrier);
    }
    skynet_socket_start(barrier.context, UNKNOWN_ID);
    await_message(&barrier);
}

void trace_remaining_events(struct actor *actor) {
    usleep(QUIET_MICROSECONDS);
    settle_sockets();
    trace_mail(actor);
}
