// Plain sockets on loopback, for the threads that stand for a node's peers.
#include "bench.h"

#include <arpa/inet.h>
#include <errno.h>
#include <unistd.h>

static struct sockaddr_in address_of(int port) {
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr = {inet_addr(HOST)}};
}

int loopback_bind(int type, int *port) {
    struct sockaddr_in address = address_of(0);
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, type, 0);
    REQUIRE(fd >= 0 && bind(fd, (struct sockaddr *)&address, size) == 0 &&
                getsockname(fd, (struct sockaddr *)&address, &size) == 0,
            "cannot bind a port: %s", strerror(errno));
    *port = ntohs(address.sin_port);
    return fd;
}

int loopback_free_port(int type) {
    int port;
    close(loopback_bind(type, &port));
    return port;
}

int loopback_connect(int type, int port) {
    struct sockaddr_in address = address_of(port);
    int fd = socket(AF_INET, type, 0);
    REQUIRE(fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0,
            "cannot connect to port %d: %s", port, strerror(errno));
    return fd;
}
