// The ways a connection ends.
#include <fcntl.h>
#include <linux/filter.h>

#include "gauges.h"
#include "streams.h"

static void check_no_more_events(void) {
    check_nothing_spins();
    settle_sockets();
    settle(&script);
    check(script.inbox_length == 0, "no other event follows");
}

// cloudwu/skynet#1346, cloudwu/skynet#1347
CASE(peer_that_ends_with_our_data_queued_gives_one_close) {
    struct link link = open_link();
    write_pattern(link.id, 0, BACKLOG_BYTES);
    shutdown(link.peer, SHUT_WR);
    check(next_event_is(&script, SKYNET_SOCKET_TYPE_CLOSE, link.id), "CLOSE comes");
    check_no_more_events();
    close(link.peer);
    skynet_socket_close(script.context, link.id);
    CHECK_EVENTUALLY(!core_holds_descriptor(&link), "the descriptor is closed");
    check_no_more_events();
}

// Kept on purpose. cloudwu/skynet#1358, cloudwu/skynet#1609, cloudwu/skynet#2047
CASE(descriptor_stays_after_eof_until_the_owner_closes) {
    enum { LINKS = 50 };
    int ids[LINKS], baseline = open_sockets();
    for (int i = 0; i < LINKS; i++) {
        struct link link = open_link();
        ids[i] = link.id;
        close(link.peer);
        require(next_event_is(&script, SKYNET_SOCKET_TYPE_CLOSE, link.id), "the peer's close");
    }
    check(open_sockets() == baseline + LINKS, "each descriptor waits for its owner");
    for (int i = 0; i < LINKS; i++) {
        skynet_socket_close(script.context, ids[i]);
    }
    CHECK_EVENTUALLY(open_sockets() == baseline, "the count returns to its baseline");
}

// cloudwu/skynet#371, cloudwu/skynet#1083
CASE(close_waits_for_a_deaf_peer_and_shutdown_does_not) {
    struct link link = open_link();
    write_pattern(link.id, 0, BACKLOG_BYTES);
    skynet_socket_close(script.context, link.id);
    check(next_event_is(&script, SKYNET_SOCKET_TYPE_CLOSE, link.id), "CLOSE comes");
    check_no_more_events();
    check(core_holds_descriptor(&link), "the close is still pending");
    skynet_socket_shutdown(script.context, link.id);
    CHECK_EVENTUALLY(!core_holds_descriptor(&link), "shutdown ends it");
}

// Unread data at a close makes the kernel reset the connection, and drop what it has not sent.
CASE(peer_that_talks_while_it_reads_gets_the_tail) {
    enum { SIZE = PATTERN_PERIOD * 4000, PIECE = PATTERN_PERIOD * 40 };
    struct link link = open_link();
    setsockopt(link.core_fd, SOL_SOCKET, SO_SNDBUF, &(int){MIB}, sizeof(int));
    write_pattern(link.id, 0, SIZE);
    skynet_socket_close(script.context, link.id);
    int done = 0;
    while (done < SIZE && peer_reads_pattern(link.peer, PIECE)) {
        done += PIECE;
        send(link.peer, "heartbeat", 9, MSG_NOSIGNAL);
    }
    check(done == SIZE, "all of it arrives");
    CHECK_EVENTUALLY(!core_holds_descriptor(&link), "then the descriptor is closed");
}

// A filter on the peer's own socket loses the packets.
CASE(peer_that_talks_after_a_loss_gets_the_tail) {
    enum { SIZE = 5000 };
    struct link link = open_link();
    struct sock_fprog lose_all = {1, &(struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 0)};
    if (setsockopt(link.peer, SOL_SOCKET, SO_ATTACH_FILTER, &lose_all, sizeof lose_all) != 0) {
        skip_case("no socket filters");
    }
    write_pattern(link.id, 0, SIZE);
    skynet_socket_close(script.context, link.id);
    setsockopt(link.peer, SOL_SOCKET, SO_DETACH_FILTER, &(int){0}, sizeof(int));
    peer_write(link.peer, "heartbeat");
    check(peer_reads_pattern(link.peer, SIZE), "all of it arrives");
}

enum { FEW_DESCRIPTORS = 128 };

//@ native
CASE(closed_sockets_keep_a_quarter_of_the_descriptors_at_most) {
    enum { MOST = FEW_DESCRIPTORS / 4, LINKS = MOST + 10 };
    set_limit(RLIMIT_NOFILE, FEW_DESCRIPTORS);
    struct link links[LINKS];
    int kept = 0;
    for (int i = 0; i < LINKS; i++) {
        links[i] = lingering_link();
    }
    for (int i = 0; i < LINKS; i++) {
        kept += core_holds_descriptor(&links[i]);
    }
    check(kept == MOST && core_holds_descriptor(&links[LINKS - 1]), "the newest are kept");
    check(peer_reads_pattern(links[0].peer, LINGERING_BYTES), "the kernel sends the others' data");
    CHECK_EVENTUALLY(take_log_lines("descriptors are short") > 0, "the log says so");
}

static void use_up_descriptors(void) {
    while (dup(STDERR_FILENO) >= 0) {
    }
}

//@ native
CASE(closed_sockets_give_way_when_descriptors_run_out) {
    // An accept that finds no further connection takes one too, and a sweep may have one in hand.
    enum { LINKS = 6 };
    set_limit(RLIMIT_NOFILE, FEW_DESCRIPTORS);
    int port, listener = started_listener(&port), client = socket(AF_INET, SOCK_STREAM, 0);
    int server = bound_socket(LOOPBACK, SOCK_STREAM, "server");
    require(listen(server, 1) == 0, "listen");
    for (int i = 0; i < LINKS; i++) {
        lingering_link();
    }
    use_up_descriptors();
    connect_to(client, LOOPBACK, port);
    check(next_event_is(&script, SKYNET_SOCKET_TYPE_ACCEPT, listener), "to an accept");
    use_up_descriptors();
    int id = skynet_socket_connect(script.context, LOOPBACK, local_port(server));
    check(next_event_is(&script, SKYNET_SOCKET_TYPE_CONNECT, id), "to a connect");
    use_up_descriptors();
    check(skynet_socket_listen(script.context, LOOPBACK, 0, 1) >= 0, "to a listen");
}

static void check_late_start_is_answered(int id) {
    static struct actor heir = {.label = "heir"};
    launch(&heir);
    skynet_socket_start(heir.context, id);
    check(next_event_is(&heir, SKYNET_SOCKET_TYPE_ERROR, id), "a late start gets ERROR");
    check_no_more_events();
}

// The order is the C core's. cloudwu/skynet#1373, cloudwu/skynet#644
CASE(reset_during_hand_over_gives_error_then_close) {
    struct link link = open_link();
    peer_reset(link.peer);
    check(next_event_is(&script, SKYNET_SOCKET_TYPE_ERROR, link.id), "ERROR comes");
    check(next_event_is(&script, SKYNET_SOCKET_TYPE_CLOSE, link.id), "then CLOSE");
    check_late_start_is_answered(link.id);
}

// cloudwu/skynet#1374
CASE(eof_during_hand_over_is_told_to_both_services) {
    struct link link = open_link();
    close(link.peer);
    check(next_event_is(&script, SKYNET_SOCKET_TYPE_CLOSE, link.id), "CLOSE comes");
    check_late_start_is_answered(link.id);
}

// cloudwu/skynet#644
CASE(reset_of_a_socket_that_is_not_being_read_does_not_spin) {
    struct link paused = open_link();
    skynet_socket_pause(script.context, paused.id);
    int port, listener = started_listener(&port);
    struct link unstarted = dial_listener(LOOPBACK, port);
    require(next_event_is(&script, SKYNET_SOCKET_TYPE_ACCEPT, listener), "accepting");
    peer_reset(paused.peer);
    peer_reset(unstarted.peer);
    check_nothing_spins();
}

// cloudwu/skynet#644
CASE(closed_pipe_does_not_spin) {
    int ends[2];
    require(pipe(ends) == 0, "pipe");
    int id = skynet_socket_bind(script.context, ends[0]);
    require(next_event_is(&script, SKYNET_SOCKET_TYPE_CONNECT, id), "binding");
    close(ends[1]);
    check(next_event_is(&script, SKYNET_SOCKET_TYPE_CLOSE, id), "CLOSE comes");
    check_no_more_events();
}

// What a child process has open, other than files and its standard streams.
static int descriptors_of_a_child(void) {
    int count = -1;
    FILE *child = popen("ls -l /proc/self/fd | grep -v ' [012] -> ' | grep -c -e '-> [^/]'", "r");
    require(child != NULL && fscanf(child, "%d", &count) == 1, "listing a child's descriptors");
    pclose(child);
    return count;
}

// cloudwu/skynet#357
CASE(child_process_inherits_no_descriptor) {
    struct link dialled = open_link();
    int port, listener = started_listener(&port);
    struct link accepted = dial_listener(LOOPBACK, port);
    require(next_event_is(&script, SKYNET_SOCKET_TYPE_ACCEPT, listener), "accepting");
    require(skynet_socket_udp(script.context, LOOPBACK, 0) >= 0, "opening a UDP socket");
    fcntl(dialled.peer, F_SETFD, FD_CLOEXEC);
    check(descriptors_of_a_child() == 1, "a child has only the peer's socket, which is our own");
    fcntl(accepted.peer, F_SETFD, FD_CLOEXEC);
    check(descriptors_of_a_child() == 0, "and without that, none");
}

// cloudwu/skynet#357
CASE(port_is_free_again_while_a_child_process_lives) {
    int port, listener = started_listener(&port);
    FILE *child = popen("touch running; cat", "w");
    require(child != NULL, "popen");
    CHECK_EVENTUALLY(access("running", F_OK) == 0, "the child runs");
    skynet_socket_close(script.context, listener);
    require(next_event_is(&script, SKYNET_SOCKET_TYPE_CLOSE, listener), "closing");
    check(skynet_socket_listen(script.context, LOOPBACK, port, 1) >= 0, "the port binds again");
    pclose(child);
}
