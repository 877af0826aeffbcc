// A dead service leaves nothing behind but its healthy sockets.
#include "gauges.h"
#include "streams.h"

// Well under what each case would leak, and above what the support code keeps.
enum { SLACK = 2 * MIB };

static struct actor victim = {.label = "victim", .on_message = drop_data};

static void kill_stalled_victim(void) {
    int released = victim.released;
    command_on(&script, "KILL", &victim);
    end_stall();
    await_count(&victim.released, released + 1);
}

static void check_heap_returns_to(long baseline) {
    CHECK_EVENTUALLY(heap_bytes() < baseline + SLACK, "the heap returns to its baseline");
}

CASE(queued_payloads_are_freed) {
    enum { MESSAGES = 500, SIZE = 64 * KIB };
    launch(&victim);
    stall(&victim);
    long baseline = heap_bytes();
    for (int i = 0; i < MESSAGES; i++) {
        skynet_send(script.context, 0, victim.handle, PTYPE_TAG_DONTCOPY, 0, filled('p', SIZE),
                    SIZE);
    }
    check(heap_bytes() > baseline + SLACK, "the payloads show in the heap");
    kill_stalled_victim();
    check_heap_returns_to(baseline);
}

static void kill_with_unread_data(size_t size) {
    struct link link = link_owned_by(&victim);
    stall(&victim);
    peer_write_pattern(link.peer, size);
    while (info_of(link.id).read < size) {
        usleep(POLL_MICROSECONDS);
    }
    kill_stalled_victim();
    skynet_socket_close(script.context, link.id);
    close(link.peer);
}

// cloudwu/skynet#1667
CASE(queued_socket_data_is_freed) {
    long baseline = heap_bytes();
    kill_with_unread_data(20 * MIB);
    check_heap_returns_to(baseline);
}

// cloudwu/skynet#1667
//@ native
CASE(killing_a_flooded_reader_1000_times_keeps_memory_flat) {
    enum { KILLS = 1000 };
    logger.on_message = ignore;
    long baseline = heap_bytes();
    for (int i = 0; i < KILLS; i++) {
        kill_with_unread_data(32 * KIB);
    }
    check_heap_returns_to(baseline);
}

CASE(data_for_an_owner_that_is_gone_stays_in_the_kernel) {
    struct link link = link_owned_by(&victim);
    kill_and_await(&victim);
    peer_write(link.peer, "x");
    CHECK_EVENTUALLY(!info_of(link.id).reading, "reading stops");
    check(info_of(link.id).read == 0, "before anything is read");
    check_nothing_spins();
}

static int listener_of_victim(int *port) {
    int listener = listen_quietly(LOOPBACK, port);
    launch(&victim);
    start_socket(&victim, listener);
    return listener;
}

static bool is_dropped(const struct link *client) {
    char byte;
    return recv(client->peer, &byte, 1, MSG_DONTWAIT) == 0;
}

CASE(connection_whose_accept_is_unread_is_closed) {
    int port, listener = listener_of_victim(&port);
    stall(&victim);
    struct link client = dial_listener(LOOPBACK, port);
    CHECK_EVENTUALLY(info_of(listener).read == 1, "the connection is accepted");
    kill_stalled_victim();
    CHECK_EVENTUALLY(is_dropped(&client), "the client sees the end");
}

CASE(connection_to_an_ownerless_listener_is_closed) {
    int port, listener = listener_of_victim(&port);
    kill_and_await(&victim);
    struct link client = dial_listener(LOOPBACK, port);
    CHECK_EVENTUALLY(is_dropped(&client), "the client sees the end");
    check(info_of(listener).type == SOCKET_INFO_LISTEN, "the listener itself stays");
}

CASE(socket_whose_close_is_unread_is_freed) {
    struct link link = link_owned_by(&victim);
    stall(&victim);
    close(link.peer);
    CHECK_EVENTUALLY(info_of(link.id).type == SOCKET_INFO_CLOSING, "the end is read");
    kill_stalled_victim();
    CHECK_EVENTUALLY(!core_holds_descriptor(&link), "the descriptor is closed");
}

CASE(ownerless_socket_is_freed_after_a_reset) {
    struct link link = link_owned_by(&victim);
    kill_and_await(&victim);
    peer_reset(link.peer);
    CHECK_EVENTUALLY(!core_holds_descriptor(&link), "the descriptor is closed");
}

CASE(ownerless_socket_sends_what_is_queued_before_it_is_freed) {
    struct link link = link_owned_by(&victim);
    write_pattern(link.id, 0, BACKLOG_BYTES);
    stall(&victim);
    shutdown(link.peer, SHUT_WR);
    CHECK_EVENTUALLY(info_of(link.id).type == SOCKET_INFO_CLOSING, "the end is read");
    kill_stalled_victim();
    check(peer_reads_pattern(link.peer, BACKLOG_BYTES), "the peer gets it all");
    CHECK_EVENTUALLY(!core_holds_descriptor(&link), "then the descriptor is closed");
}

CASE(healthy_socket_outlives_its_owner) {
    struct link link = link_owned_by(&victim);
    kill_and_await(&victim);
    start_socket(&script, link.id);
    check(link_works(&link), "another service can take it over");
}

CASE(accepted_connection_that_was_handed_on_outlives_the_acceptor) {
    int port;
    listener_of_victim(&port);
    struct link client = dial_listener(LOOPBACK, port);
    client.id = next_event(&victim)->ud;
    kill_and_await(&victim);
    start_socket(&script, client.id);
    check(link_works(&client), "the service that was told its id can start it");
}
