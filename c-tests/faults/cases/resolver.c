// Connecting by name.
#include "resolver_stub.h"
#include "streams.h"

static int listening_peer(void) {
    int server = bound_socket(LOOPBACK, SOCK_STREAM, "peer");
    require(listen(server, SOMAXCONN) == 0, "listen");
    return local_port(server);
}

static int connect_and_hold(int port) {
    int id = skynet_socket_connect(script.context, "held.test", port);
    await_count(&lookups_held, 1);
    return id;
}

static bool connects(const char *host, int port) {
    int id = skynet_socket_connect(script.context, host, port);
    return next_event_is(&script, SKYNET_SOCKET_TYPE_CONNECT, id);
}

// cloudwu/skynet#253, cloudwu/skynet#2116
//@ preload
CASE(slow_lookup_holds_up_no_other_socket) {
    struct link link = open_link();
    int port = listening_peer(), held = connect_and_hold(port);
    check(connects(LOOPBACK, port), "a connect by number completes during the lookup");
    check(connects("quick.test", port), "so does a connect by another name");
    check(link_works(&link), "an open connection carries data");
    lookups_released = 1;
    check(next_event_is(&script, SKYNET_SOCKET_TYPE_CONNECT, held), "the slow connect completes");
}

//@ preload
CASE(lookup_that_never_ends_holds_up_neither_close_nor_abort) {
    int held = connect_and_hold(listening_peer());
    skynet_socket_close(script.context, held);
    check(next_event_is(&script, SKYNET_SOCKET_TYPE_CLOSE, held), "the close is answered");
}

//@ preload
CASE(unknown_name_gives_an_error_with_its_cause) {
    int id = skynet_socket_connect(script.context, "unknown.test", listening_peer());
    const struct skynet_socket_message *event = next_event(&script);
    check(event->type == SKYNET_SOCKET_TYPE_ERROR && event->id == id, "ERROR comes");
    check(strcmp(text_of(event), gai_strerror(EAI_NONAME)) == 0, "it has the resolver's words");
}

// The refusing address is a socket of ours too, bound but not listening.
static void check_falls_back_from(const char *refusing) {
    int port = listening_peer();
    char service[sizeof "65535"];
    struct addrinfo *address;
    snprintf(service, sizeof service, "%hu", (unsigned short)port);
    require(getaddrinfo(refusing, service, NULL, &address) == 0, "getaddrinfo");
    int deaf = socket(address->ai_family, SOCK_STREAM, 0);
    require(bind(deaf, address->ai_addr, address->ai_addrlen) == 0, "bind");
    freeaddrinfo(address);

    first_address = refusing;
    check(connects("two.test", port), "the second address is tried");
}

//@ preload
CASE(second_address_is_tried_when_the_first_refuses) {
    check_falls_back_from("127.0.0.2");
}

// cloudwu/skynet#1398, cloudwu/skynet#1402
//@ preload
//@ needs IPV6
CASE(ipv4_is_tried_when_ipv6_refuses) {
    check_falls_back_from(LOOPBACK_V6);
}

// Sockets that wait for a lookup take ids but no descriptors, so this runs under any ulimit.
// cloudwu/skynet#488
//@ preload
CASE(accept_works_with_more_than_65536_sockets) {
    enum { SOCKETS = 70000 };
    int port, listener = started_listener(&port), opened = 0;
    for (int i = 0; i < SOCKETS; i++) {
        opened += skynet_socket_connect(script.context, "held.test", port) >= 0;
    }
    check(opened == SOCKETS, "each socket gets an id");
    dial_listener(LOOPBACK, port);
    check(next_event_is(&script, SKYNET_SOCKET_TYPE_ACCEPT, listener), "one more is accepted");
}
