// Sockets that nobody reads, and closed ones whose peer takes nothing. The clock is sped up.
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "clock_stub.h"
#include "datagrams.h"
#include "gauges.h"
#include "streams.h"

static struct actor owner = {.label = "owner", .on_message = drop_data};

static struct link never_started(void) {
    int port;
    started_listener(&port);
    struct link link = dial_listener(LOOPBACK, port);
    trace_accept(&link);
    return link;
}

static struct link of_a_dead_owner(bool paused) {
    struct link link = link_owned_by(&owner);
    if (paused) {
        skynet_socket_pause(owner.context, link.id);
    }
    kill_and_await(&owner);
    return link;
}

static void check_closed_a_minute_after_the_end(struct link link, const char *why) {
    pass_seconds(1000);
    check(core_holds_descriptor(&link), "it stays while its peer does");
    peer_write(link.peer, "last words");
    close(link.peer);
    pass_seconds(45);
    check(core_holds_descriptor(&link), "it is still there 45 s after the peer's end");
    pass_seconds(15);
    CHECK_EVENTUALLY(!core_holds_descriptor(&link), "it is closed after 60 s");
    check(take_log_lines(why) == 1, "one line says why");
}

//@ preload
//@ slow
CASE(socket_that_is_never_started_is_closed) {
    struct link link = never_started();
    check_closed_a_minute_after_the_end(link, "never started");
    check(next_event_is(&script, SKYNET_SOCKET_TYPE_CLOSE, link.id), "the acceptor gets CLOSE");
}

//@ preload
//@ slow
CASE(socket_of_a_dead_owner_is_closed) {
    check_closed_a_minute_after_the_end(of_a_dead_owner(false), "owner is dead");
}

//@ preload
//@ slow
CASE(paused_socket_of_a_dead_owner_is_closed) {
    check_closed_a_minute_after_the_end(of_a_dead_owner(true), "owner is dead");
}

//@ preload
CASE(socket_whose_owner_dies_after_its_end_is_closed) {
    struct link link = link_owned_by(&owner);
    close(link.peer);
    require(next_event_is(&owner, SKYNET_SOCKET_TYPE_CLOSE, link.id), "the peer's end");
    kill_and_await(&owner);
    pass_seconds(60);
    CHECK_EVENTUALLY(!core_holds_descriptor(&link), "it is closed");
}

static void check_start_gets_all(struct link link, long seconds) {
    enum { SIZE = 3000 };
    peer_write_pattern(link.peer, SIZE);
    shutdown(link.peer, SHUT_WR);
    pass_seconds(seconds);
    start_socket(&script, link.id);
    size_t received = 0;
    const struct skynet_socket_message *event;
    while ((event = next_event(&script))->type == SKYNET_SOCKET_TYPE_DATA) {
        require(matches_pattern(event->buffer, received, event->ud), "the right bytes");
        received += event->ud;
    }
    check(event->type == SKYNET_SOCKET_TYPE_CLOSE && received == SIZE, "all the data, then CLOSE");
    pass_seconds(1000);
    check(write_pattern(link.id, 0, 1) == 0 && peer_reads_pattern(link.peer, 1), "it stays open");
}

//@ preload
//@ slow
CASE(late_start_gets_all_the_data) {
    check_start_gets_all(never_started(), 45);
}

//@ preload
//@ slow
CASE(late_heir_gets_all_the_data) {
    check_start_gets_all(of_a_dead_owner(false), 45);
}

//@ preload
//@ slow
CASE(living_owner_may_pause_for_any_time) {
    struct link link = open_link();
    skynet_socket_pause(script.context, link.id);
    check_start_gets_all(link, 1000);
}

// cloudwu/skynet#371, cloudwu/skynet#1083
//@ preload
//@ slow
CASE(close_gives_up_on_a_peer_that_takes_nothing_for_minutes) {
    struct link link = open_link();
    write_pattern(link.id, 0, BACKLOG_BYTES);
    skynet_socket_close(script.context, link.id);
    pass_seconds(200);
    require(peer_reads_pattern(link.peer, BACKLOG_BYTES / 4), "reading a part");
    pass_seconds(200);
    check(core_holds_descriptor(&link), "progress starts the time afresh");
    pass_seconds(100);
    CHECK_EVENTUALLY(!core_holds_descriptor(&link), "it is reset");
    check(take_log_lines("has taken nothing") == 1, "one line says so");
}

//@ preload
//@ slow
CASE(jump_of_the_clock_ends_no_socket) {
    struct link unread = never_started(), closed = open_link();
    close(unread.peer);
    write_pattern(closed.id, 0, BACKLOG_BYTES);
    skynet_socket_close(script.context, closed.id);
    struct link lingering = lingering_link();
    jump_seconds(7200);
    check(core_holds_descriptor(&unread), "one that nobody reads stays");
    check(core_holds_descriptor(&closed) && core_holds_descriptor(&lingering), "so do closed ones");
}

//@ preload
//@ slow
CASE(data_in_the_kernel_gets_the_same_minutes_after_a_close) {
    struct link patient = lingering_link(), deaf = lingering_link();
    pass_seconds(250);
    peer_write(patient.peer, "ping");
    check(peer_reads_pattern(patient.peer, LINGERING_BYTES), "a peer that pauses gets it all");
    pass_seconds(50);
    CHECK_EVENTUALLY(!core_holds_descriptor(&deaf), "one that takes nothing is given up");
    check(take_log_lines("has taken nothing") == 1, "one line says so");
    check(!peer_reads_pattern(deaf.peer, LINGERING_BYTES) && errno == ECONNRESET, "by a reset");
}

static void check_start_gets_the_data_before_a_reset(struct link link) {
    peer_write(link.peer, "last words");
    peer_reset(link.peer);
    check_nothing_spins();
    pass_seconds(45);
    start_socket(&script, link.id);
    const struct skynet_socket_message *event = next_event(&script);
    check(event->type == SKYNET_SOCKET_TYPE_DATA && event->ud == (int)strlen("last words"),
          "the data comes");
    check(next_event_is(&script, SKYNET_SOCKET_TYPE_ERROR, link.id), "then ERROR");
    check(next_event_is(&script, SKYNET_SOCKET_TYPE_CLOSE, link.id), "then CLOSE");
}

//@ preload
//@ slow
CASE(late_start_gets_the_data_before_a_reset) {
    check_start_gets_the_data_before_a_reset(never_started());
    check_start_gets_the_data_before_a_reset(of_a_dead_owner(false));
}

// A peer that has closed behind a full window ends in the same way, when its kernel gives up.
//@ preload
//@ slow
CASE(unread_socket_that_was_reset_is_closed_with_a_line) {
    struct link link = of_a_dead_owner(false);
    peer_write(link.peer, "last words");
    peer_reset(link.peer);
    pass_seconds(60);
    CHECK_EVENTUALLY(!core_holds_descriptor(&link), "it is closed");
    check(take_log_lines("owner is dead, and its peer ended") == 1, "one line says why");
}

static int seconds_before_a_probe(const struct link *link) {
    int seconds = 0;
    getsockopt(link->core_fd, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, &(socklen_t){sizeof seconds});
    return seconds;
}

//@ preload
//@ slow
CASE(late_start_ends_the_probing) {
    struct link link = never_started();
    int usual = seconds_before_a_probe(&link);
    pass_seconds(60);
    check(seconds_before_a_probe(&link) == 60, "the peer is probed after a minute");
    start_socket(&script, link.id);
    check(seconds_before_a_probe(&link) == usual, "until the start");
}

static int listener_of_a_dead_owner(int *port) {
    int id = listen_quietly(LOOPBACK, port);
    launch(&owner);
    start_socket(&owner, id);
    kill_and_await(&owner);
    return id;
}

//@ preload
//@ slow
CASE(ports_of_a_dead_owner_are_closed) {
    static struct actor other = {.label = "other"};
    int port, living_port;
    started_listener(&living_port);
    launch(&other);
    int udp = skynet_socket_udp(other.context, LOOPBACK, 0);
    listener_of_a_dead_owner(&port);
    kill_and_await(&other);
    pass_seconds(45);
    check(find_descriptor(SOCK_STREAM, port, 0) >= 0 && info_of(udp).id == udp, "not after 45 s");
    pass_seconds(15);
    CHECK_EVENTUALLY(find_descriptor(SOCK_STREAM, port, 0) < 0 && info_of(udp).id == 0,
                     "after 60 s");
    check(take_log_lines("owner is dead, and its port") == 2, "a line for each says why");
    check(find_descriptor(SOCK_STREAM, living_port, 0) >= 0, "a living owner's stays");
}

//@ preload
//@ slow
CASE(late_heir_takes_over_a_listener) {
    int port, listener = listener_of_a_dead_owner(&port);
    pass_seconds(45);
    start_socket(&script, listener);
    pass_seconds(1000);
    dial_listener(LOOPBACK, port);
    check(next_event_is(&script, SKYNET_SOCKET_TYPE_ACCEPT, listener), "it gets the connections");
}

//@ preload
//@ slow
CASE(udp_socket_of_a_dead_owner_stays_while_it_sends) {
    struct link link = open_udp(skynet_socket_udp, LOOPBACK);
    skynet_socket_udp_connect(script.context, link.id, LOOPBACK, local_port(link.peer));
    launch(&owner);
    start_socket(&owner, link.id);
    kill_and_await(&owner);
    for (int i = 0; i < 2; i++) {
        pass_seconds(40);
        check(write_pattern(link.id, 0, 1) == 0 && peer_reads_pattern(link.peer, 1), "it sends");
    }
    pass_seconds(60);
    CHECK_EVENTUALLY(info_of(link.id).id == 0, "it is closed a minute after the last");
}
