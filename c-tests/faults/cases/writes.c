// Every byte that is written arrives, in order.
#include "datagrams.h"
#include "streams.h"

enum { LARGE = 8 * MIB };

static void *read_large_stream(void *link) {
    check(peer_reads_pattern(((struct link *)link)->peer, LARGE), "every byte arrives in order");
    return NULL;
}

// The reader runs meanwhile, so the queue empties and fills many times. cloudwu/skynet#774
CASE(direct_write_never_overtakes_a_queued_one) {
    enum { PIECE = 128 };
    struct link link = open_link();
    pthread_t reader = start_thread(read_large_stream, &link);
    for (size_t offset = 0; offset < LARGE; offset += PIECE) {
        write_pattern(link.id, offset, PIECE);
    }
    pthread_join(reader, NULL);
}

// cloudwu/skynet#794, cloudwu/skynet#1437
CASE(stalled_peer_gets_200k_one_byte_writes) {
    enum { WRITES = 200000 };
    struct link link = open_link();
    write_pattern(link.id, 0, BACKLOG_BYTES);
    for (int i = 0; i < WRITES; i++) {
        write_pattern(link.id, BACKLOG_BYTES + i, 1);
    }
    check(peer_reads_pattern(link.peer, BACKLOG_BYTES + WRITES), "every byte arrives in order");
}

// cloudwu/skynet#1437
CASE(udp_socket_sends_as_soon_as_it_is_made) {
    enum { SOCKETS = 500 };
    int peer = bound_socket(LOOPBACK, SOCK_DGRAM, "peer"), arrived = 0;
    for (int i = 0; i < SOCKETS; i++) {
        // On the peer's own address, SO_REUSEADDR would let it be given the peer's port.
        int id = skynet_socket_udp(script.context, "127.0.0.2", 0);
        skynet_socket_udp_connect(script.context, id, LOOPBACK, local_port(peer));
        write_pattern(id, 0, 1);
        arrived += peer_reads_pattern(peer, 1);
        skynet_socket_close(script.context, id);
    }
    check(arrived == SOCKETS, "each first datagram arrives");
}

// A record is one byte repeated: even for high priority and odd for low. cloudwu/skynet#744
CASE(priorities_mix_through_a_tiny_send_buffer) {
    enum { RECORDS = 200, RECORD_BYTES = 3001 };
    struct link link = open_link();
    int tiny = 1, expected[2] = {0, 1}, good = 0;
    require(setsockopt(link.core_fd, SOL_SOCKET, SO_SNDBUF, &tiny, sizeof tiny) == 0, "SO_SNDBUF");
    for (int mark = 0; mark < RECORDS; mark++) {
        (mark % 2 ? skynet_socket_send_lowpriority : skynet_socket_send)(
            script.context, link.id, filled(mark, RECORD_BYTES), RECORD_BYTES);
    }
    for (int i = 0; i < RECORDS; i++) {
        unsigned char bytes[RECORD_BYTES];
        require(recv(link.peer, bytes, sizeof bytes, MSG_WAITALL) == RECORD_BYTES, "recv");
        int *next = &expected[bytes[0] % 2];
        good += bytes[0] == *next && memcmp(bytes, bytes + 1, sizeof bytes - 1) == 0;
        *next += 2;
    }
    check(good == RECORDS, "each record is whole, and in order within its priority");
}

// cloudwu/skynet#1348
CASE(low_priority_data_alone_is_flushed) {
    struct link link = open_link();
    for (size_t offset = 0; offset < LARGE; offset += LARGEST_PIECE) {
        skynet_socket_send_lowpriority(script.context, link.id,
                                       pattern_block(offset, LARGEST_PIECE), LARGEST_PIECE);
    }
    read_large_stream(&link);
}

static void write_large_and_close(struct link *link) {
    write_pattern(link->id, 0, LARGE);
    skynet_socket_close(script.context, link->id);
    read_large_stream(link);
    check(peer_reads_end(link->peer), "then the stream ends");
}

// cloudwu/skynet#711
CASE(close_keeps_the_tail_of_a_write) {
    struct link link = open_link();
    write_large_and_close(&link);
}

// cloudwu/skynet#50, cloudwu/skynet#1263
CASE(reply_reaches_a_peer_that_has_half_closed) {
    struct link link = open_link();
    peer_write(link.peer, "request");
    shutdown(link.peer, SHUT_WR);
    check(next_event_is(&script, SKYNET_SOCKET_TYPE_DATA, link.id), "the request comes");
    check(next_event_is(&script, SKYNET_SOCKET_TYPE_CLOSE, link.id), "then CLOSE");
    write_large_and_close(&link);
}

// cloudwu/skynet#294, cloudwu/skynet#131
CASE(write_to_a_listener_or_a_bad_id_does_no_harm) {
    int port, listener = started_listener(&port);
    write_text(listener, "dropped");
    settle_sockets();
    check(take_log_lines("write to listen fd") == 1, "a write to a listener is logged");

    struct link stale = open_link();
    skynet_socket_close(script.context, stale.id);
    require(next_event_is(&script, SKYNET_SOCKET_TYPE_CLOSE, stale.id), "closing");
    const int bad_ids[] = {-1, INT32_MIN, UNKNOWN_ID, stale.id};
    for (int i = 0; i < COUNT_OF(bad_ids); i++) {
        check(write_text(bad_ids[i], "lost") == -1, "a write to a bad id fails");
    }
    dial_listener(LOOPBACK, port);
    check(next_event_is(&script, SKYNET_SOCKET_TYPE_ACCEPT, listener), "the listener still works");
}

// cloudwu/skynet#852
CASE(bad_datagram_does_not_block_the_next) {
    enum { TAG_V6 = 2, TOO_LARGE = 70000 };
    struct link link = open_udp(skynet_socket_udp, LOOPBACK);
    int port = local_port(link.peer);
    const char ipv6_loopback[MAX_UDP_ADDRESS] = {TAG_V6, port >> 8, port,
                                                 [MAX_UDP_ADDRESS - 1] = 1};
    check(skynet_socket_udp_send(script.context, link.id, ipv6_loopback, strdup("x"), 1) == -1,
          "an address of the wrong family is refused");

    skynet_socket_udp_connect(script.context, link.id, LOOPBACK, port);
    write_filled(link.id, 'x', TOO_LARGE);
    write_pattern(link.id, 0, KIB);
    check(peer_reads_pattern(link.peer, KIB), "the good datagram is the first to arrive");
    check(take_log_lines("sendto error") == 1, "the one that was too large is logged once");
}

// Behind a backlog, where a stream's large writes are copied in pieces.
CASE(each_write_to_a_bound_descriptor_is_one_record) {
    enum { RECORDS = 1000 };
    const int sizes[] = {1, 5, 300, 9000, LARGEST_PIECE};
    int ends[2], whole = 0;
    require(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0, "socketpair");
    int id = skynet_socket_bind(script.context, ends[0]);
    for (int i = 0; i < RECORDS; i++) {
        write_pattern(id, i, sizes[i % COUNT_OF(sizes)]);
    }
    for (char record[LARGEST_PIECE + 1]; whole < RECORDS; whole++) {
        int size = sizes[whole % COUNT_OF(sizes)];
        if (read(ends[1], record, sizeof record) != size || !matches_pattern(record, whole, size)) {
            break;
        }
    }
    check(whole == RECORDS, "none is merged or split");
}

static atomic_int floods_written, flood_is_over;

static void flood(struct actor *self, struct message *message) {
    enum { WRITES_PER_TURN = 100 };
    for (int i = 0; i < WRITES_PER_TURN; i++) {
        write_filled(message->session, 'f', 1);
    }
    count_up(&floods_written);
    if (!flood_is_over) {
        send_text(self, self, message->session, "again");
    }
}

static void *drain(void *link) {
    char piece[LARGEST_PIECE];
    while (read(((struct link *)link)->peer, piece, sizeof piece) > 0) {
    }
    return NULL;
}

// The flood ends only after the accept, and keeps every worker busy. cloudwu/skynet#646
//@ set thread 2
CASE(accept_is_served_during_a_flood_of_writes) {
    enum { WRITERS = 4, WARM_UP_TURNS = 100 };
    static struct actor writers[WRITERS];
    static struct link links[WRITERS];
    int port, listener = started_listener(&port);
    for (int i = 0; i < WRITERS; i++) {
        links[i] = open_link();
        pthread_detach(start_thread(drain, &links[i]));
        writers[i] = (struct actor){.label = "writer", .on_message = flood};
        launch(&writers[i]);
    }
    for (int i = 0; i < WRITERS; i++) {
        send_text(&script, &writers[i], links[i].id, "begin");
    }
    await_count(&floods_written, WARM_UP_TURNS);
    dial_listener(LOOPBACK, port);
    const struct skynet_socket_message *event;
    while ((event = next_event(&script))->type == SKYNET_SOCKET_TYPE_WARNING) {
    }
    check(event->type == SKYNET_SOCKET_TYPE_ACCEPT && event->id == listener, "ACCEPT comes");
    flood_is_over = 1;
}
