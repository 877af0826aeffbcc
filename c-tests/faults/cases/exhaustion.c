// Running out of descriptors, handles, sessions or disk.
#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "gauges.h"
#include "skynet_handle.h"
#include "skynet_server.h"
#include "streams.h"

static const char NO_DESCRIPTOR[] = "Too many open files";

// Lowers the limit to the descriptors that are open, and returns what it was.
static rlim_t use_up_descriptors(void) {
    enum { ABOVE_ALL_IN_USE = 256 };
    rlim_t before = set_limit(RLIMIT_NOFILE, ABOVE_ALL_IN_USE);
    while (dup(STDIN_FILENO) >= 0) {
    }
    return before;
}

static bool next_event_lacks_a_descriptor(int id) {
    const struct skynet_socket_message *event = next_event(&script);
    return event->type == SKYNET_SOCKET_TYPE_ERROR && event->id == id &&
           strcmp(text_of(event), NO_DESCRIPTOR) == 0;
}

// cloudwu/skynet#83, cloudwu/skynet#339, cloudwu/skynet#1188, cloudwu/skynet#1625
//@ native
CASE(listener_survives_a_lack_of_descriptors) {
    enum { CLIENTS = 200 };
    int port, listener = started_listener(&port), clients[CLIENTS], told = 0, dropped = 0;
    for (int i = 0; i < CLIENTS; i++) {
        clients[i] = socket(AF_INET, SOCK_STREAM, 0);
    }
    rlim_t usual = use_up_descriptors();
    for (int i = 0; i < CLIENTS; i++) {
        connect_to(clients[i], LOOPBACK, port);
        told += next_event_lacks_a_descriptor(listener);
        dropped += peer_reads_end(clients[i]);
    }
    check(told == CLIENTS, "the owner gets an ERROR with the cause for each client");
    check(dropped == CLIENTS, "no client is left waiting");
    check_nothing_spins();
    check(take_log_lines("") <= 1, "the log is not flooded");

    set_limit(RLIMIT_NOFILE, usual);
    dial_listener(LOOPBACK, port);
    check(next_event_is(&script, SKYNET_SOCKET_TYPE_ACCEPT, listener), "the listener recovers");
}

//@ native
CASE(opening_a_socket_without_descriptors_names_the_cause) {
    int port;
    listen_quietly(LOOPBACK, &port);
    rlim_t usual = use_up_descriptors();
    check(skynet_socket_listen(script.context, LOOPBACK, 0, 1) == -1, "listen fails");
    check(skynet_socket_udp(script.context, LOOPBACK, 0) == -1, "udp fails");
    check(take_log_lines(NO_DESCRIPTOR) == 2, "each logs why");
    check(next_event_lacks_a_descriptor(skynet_socket_connect(script.context, LOOPBACK, port)),
          "connect gets an ERROR with the cause");

    set_limit(RLIMIT_NOFILE, usual);
    int id = skynet_socket_connect(script.context, LOOPBACK, port);
    check(next_event_is(&script, SKYNET_SOCKET_TYPE_CONNECT, id), "the node recovers");
}

static int backlog_of(int port) {
    struct tcp_info info;
    socklen_t size = sizeof info;
    int fd = find_descriptor(SOCK_STREAM, port, 0);
    require(getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) == 0, "TCP_INFO");
    return info.tcpi_sacked; // which, for a listener, is its backlog
}

// The burst is as large as the kernel allows a backlog. cloudwu/skynet#839, cloudwu/skynet#1941
//@ native
CASE(backlog_holds_a_burst_of_connects) {
    enum { WANTED = 5000, OTHER_DESCRIPTORS = 100 };
    int burst = 0, accepted = 0;
    FILE *most = fopen("/proc/sys/net/core/somaxconn", "r");
    require(most != NULL && fscanf(most, "%d", &burst) == 1, "reading somaxconn");
    fclose(most);
    burst = burst < WANTED ? burst : WANTED;
    set_limit(RLIMIT_NOFILE, burst + OTHER_DESCRIPTORS);

    int listener = skynet_socket_listen(script.context, LOOPBACK, 0, WANTED);
    int port = next_event(&script)->ud;
    check(backlog_of(port) == burst, "the backlog argument reaches the kernel");
    for (int i = 0; i < burst; i++) {
        int client = socket(AF_INET, SOCK_STREAM, 0);
        connect_to(client, LOOPBACK, port);
        close(client);
    }
    start_socket(&script, listener);
    for (int i = 0; i < burst; i++) {
        accepted += next_event_is(&script, SKYNET_SOCKET_TYPE_ACCEPT, listener);
    }
    check(accepted == burst, "every connection is accepted");
}

//@ set logpath .
CASE(message_log_on_a_full_disk_is_reported_once) {
    static struct actor logged = {.label = "logged"};
    char path[sizeof "./ffffffff.log"];
    launch(&logged);
    snprintf(path, sizeof path, "./%08x.log", logged.handle);
    require(symlink("/dev/full", path) == 0, "symlink");
    command_on(&script, "LOGON", &logged);
    send_text(&script, &logged, 0, "first");
    send_text(&script, &logged, 0, "second");
    settle(&logged);
    check(logged.inbox_length == 2, "the service still gets its mail");
    check(take_log_lines("No space left on device") == 1, "one line gives the cause");
}

// A second handle for the script is the cheapest way to use one up. 0 if there is none left.
static uint32_t take_handle(void) {
    return skynet_handle_register(skynet_handle_grab(script.handle));
}

// The table grows just after the wrap. cloudwu/skynet#1574
//@ native
CASE(launches_cross_the_wrap_of_handles) {
    enum { BEFORE_WRAP = 10, SERVICES = 3000 };
    uint32_t handle, handles[SERVICES];
    do {
        handle = take_handle();
        require(skynet_handle_retire(handle), "retiring a handle");
    } while ((handle & HANDLE_MASK) < HANDLE_MASK - BEFORE_WRAP);

    for (int i = 0; i < SERVICES; i++) {
        handles[i] = launch_module(&script, "plain");
    }
    check(handles[SERVICES - 1] < handles[0], "the numbers have wrapped");
    int good = 0;
    for (int i = 0; i < SERVICES; i++) {
        good += (handles[i] & HANDLE_MASK) != 0 && skynet_handle_retire(handles[i]);
    }
    check(good == SERVICES, "each service has a handle of its own, and none has 0");
    check(send_text(&script, &script, 0, "") == 0 && send_text(&script, &logger, 0, "") == 0,
          "the oldest services keep theirs");
}

//@ native
CASE(launch_without_a_free_handle_fails_and_recovers) {
    uint32_t last = 0;
    for (uint32_t handle; (handle = take_handle()) != 0;) {
        last = handle;
    }
    skynet_context_release(script.context); // the reference that found no handle
    forget_mail(&logger);
    check(launch_module(&script, "plain") == 0, "the launch fails");
    check(take_log_lines("every handle is in use") == 1, "one line says why");
    skynet_handle_retire(last);
    check(launch_module(&script, "plain") == last, "a freed handle is used again");
}

// cloudwu/skynet#189, cloudwu/skynet#1797
//@ native
//@ slow
CASE(session_wraps_to_one) {
    int session;
    while ((session = skynet_context_newsession(script.context)) > 0 && session < INT_MAX) {
    }
    check(session == INT_MAX, "sessions are positive up to INT_MAX");
    check(skynet_context_newsession(script.context) == 1, "the next is 1");
}

// A dotted name has the entry points of its last part.
CASE(forty_kinds_of_module_load) {
    enum { KINDS = 40 };
    int loaded = 0;
    for (int i = 0; i < KINDS; i++) {
        char file[sizeof "kind-2147483648.plain.so"];
        snprintf(file, sizeof file, "kind%d.plain.so", i);
        require(symlink("plain.so", file) == 0, "symlink");
        loaded += command(&script, "LAUNCH", "kind%d.plain", i) != NULL;
    }
    check(loaded == KINDS, "each kind launches");
}
