// A remote peer cannot exhaust memory: socket_receive_limit and socket_send_limit.
#include "clock_stub.h"
#include "datagrams.h"
#include "gauges.h"
#include "streams.h"

#include <malloc.h>

enum {
    DEFAULT_LIMIT = 256 * MIB,
    // The cap on memory is twice the default limit, and a peer offers twice the cap.
    MEMORY_CAP = 2 * DEFAULT_LIMIT,
    OFFERED_PER_LIMIT = 4,
    // One read, or the kernel's buffers, may come on top of a limit.
    OVERSHOOT = 2 * MIB,
    // What may come on top of the send limit. Past half of it, a writing service is held.
    HEADROOM = 64 * MIB,
};

static void cap_memory(void) {
    set_limit(RLIMIT_DATA, status_bytes("VmData:") + MEMORY_CAP);
}

static size_t offered, received;
static bool stream_is_intact = true, blocks_fit_their_data = true;
static atomic_int streams_complete;

static void verify_data(struct actor *self, struct message *message) {
    const struct skynet_socket_message *event = message->data;
    if (message->type == PTYPE_SOCKET && event->type == SKYNET_SOCKET_TYPE_DATA) {
        stream_is_intact &= matches_pattern(event->buffer, received, event->ud);
        blocks_fit_their_data &= malloc_usable_size(event->buffer) <= event->ud / 4 * 5u + 8 * KIB;
        received += event->ud;
        if (received == offered) {
            count_up(&streams_complete);
        }
    }
    drop_data(self, message);
}

static struct actor reader = {.label = "reader", .on_message = verify_data};

static void *offer_stream(void *link) {
    peer_write_pattern(((struct link *)link)->peer, offered);
    return NULL;
}

static bool has_stopped_reading(int id) {
    struct socket_info info = info_of(id);
    return !info.reading || info.read == offered;
}

static void check_reading_pauses_at(size_t limit) {
    offered = OFFERED_PER_LIMIT * limit;
    struct link bystander = open_link(), link = link_owned_by(&reader);
    stall(&reader);
    pthread_t peer = start_thread(offer_stream, &link);
    CHECK_EVENTUALLY(has_stopped_reading(link.id), "reading stops");
    check_nothing_spins();
    size_t backlog = info_of(link.id).read;
    check(backlog > limit / 2 && backlog < limit + OVERSHOOT, "the backlog is at the limit");
    check(link_works(&bystander), "another service's socket is still served");

    end_stall();
    await_count(&streams_complete, 1);
    pthread_join(peer, NULL);
    check(stream_is_intact, "reading resumes, and no byte is lost");
    check(blocks_fit_their_data, "a short read holds little more memory than its data");
}

//@ set socket_receive_limit 4
CASE(reading_pauses_at_socket_receive_limit) {
    check_reading_pauses_at(4 * MIB);
}

//@ native
CASE(default_receive_limit_holds_under_a_cap_on_memory) {
    cap_memory();
    check_reading_pauses_at(DEFAULT_LIMIT);
}

// The peer offers just enough to pause the socket, and is left with nothing unsent.
static struct link link_at_the_receive_limit(void) {
    enum { PIECE = PATTERN_PERIOD * 16 };
    struct link link = link_owned_by(&reader);
    stall(&reader);
    while (info_of(link.id).reading && offered < OVERSHOOT) {
        peer_write_pattern(link.peer, PIECE);
        offered += PIECE;
        while (!has_stopped_reading(link.id)) {
            usleep(POLL_MICROSECONDS);
        }
    }
    check(!info_of(link.id).reading, "reading stops");
    peer_write_pattern(link.peer, PIECE);
    offered += PIECE;
    return link;
}

//@ set socket_receive_limit 1
CASE(data_before_the_end_of_a_paused_stream_is_not_lost) {
    struct link link = link_at_the_receive_limit();
    close(link.peer);
    check_nothing_spins();
    end_stall();
    check(next_event_is(&reader, SKYNET_SOCKET_TYPE_CLOSE, link.id), "CLOSE comes");
    check(received == offered && stream_is_intact, "after all of the data");
}

//@ set socket_receive_limit 1
CASE(receive_limit_covers_all_of_an_owners_sockets) {
    struct link second = open_link();
    link_at_the_receive_limit();
    skynet_socket_start(reader.context, second.id);
    peer_write_pattern(second.peer, PATTERN_PERIOD);
    CHECK_EVENTUALLY(!info_of(second.id).reading, "the second socket is paused too");
    check(info_of(second.id).read == 0, "before anything is read from it");
    command_on(&script, "KILL", &reader);
    end_stall();
}

//@ set socket_receive_limit 1
CASE(paused_socket_is_read_again_after_its_owner_dies) {
    struct link link = link_at_the_receive_limit();
    command_on(&script, "KILL", &reader);
    end_stall();
    await_count(&reader.released, 1);
    start_socket(&script, link.id);
    check(next_event_is(&script, SKYNET_SOCKET_TYPE_DATA, link.id), "the heir is not held back");
}

//@ set socket_receive_limit 1
CASE(datagrams_count_towards_socket_receive_limit) {
    enum { DATAGRAM = 8 * KIB };
    struct link link = open_udp(skynet_socket_udp, LOOPBACK);
    launch(&reader);
    start_socket(&reader, link.id);
    stall(&reader);
    while (info_of(link.id).reading && info_of(link.id).read < OVERSHOOT) {
        peer_write_pattern(link.peer, DATAGRAM);
    }
    check(info_of(link.id).read < OVERSHOOT, "reading stops at the limit");
    end_stall();
    CHECK_EVENTUALLY(info_of(link.id).reading, "reading resumes");
}

// Returns the bytes that were accepted.
static size_t check_deaf_peer_is_cut_off(size_t limit, size_t piece) {
    struct link bystander = open_link(), link = open_link();
    size_t accepted = 0;
    while (accepted < 2 * MEMORY_CAP && write_pattern(link.id, accepted, piece) == 0) {
        accepted += piece;
    }
    require(accepted < limit + HEADROOM + OVERSHOOT, "refusing writes beyond the limit");

    const struct skynet_socket_message *event;
    while ((event = next_event(&script))->type == SKYNET_SOCKET_TYPE_WARNING) {
    }
    check(event->type == SKYNET_SOCKET_TYPE_ERROR && strstr(text_of(event), "socket_send_limit"),
          "the owner gets an ERROR that names the key");
    check(next_event_is(&script, SKYNET_SOCKET_TYPE_CLOSE, link.id), "then CLOSE");
    check(take_log_lines("socket_send_limit") == 1, "it is logged once");
    check(!peer_reads_pattern(link.peer, accepted) && errno == ECONNRESET, "the peer sees a reset");
    check(link_works(&bystander), "another socket is unharmed");
    return accepted;
}

//@ set socket_send_limit 4
//@ slow
CASE(deaf_peer_meets_socket_send_limit) {
    check(check_deaf_peer_is_cut_off(4 * MIB, LARGEST_PIECE) > 3 * MIB,
          "not much before the limit");
}

//@ native
//@ slow
CASE(default_send_limit_holds_under_a_cap_on_memory) {
    cap_memory();
    size_t accepted = check_deaf_peer_is_cut_off(DEFAULT_LIMIT, LARGEST_PIECE);
    check(accepted > DEFAULT_LIMIT - OVERSHOOT, "not much before the limit");
}

//@ native
//@ slow
CASE(default_send_limit_holds_for_tiny_writes_under_a_cap_on_memory) {
    cap_memory();
    size_t accepted = check_deaf_peer_is_cut_off(DEFAULT_LIMIT, 32);
    check(accepted > DEFAULT_LIMIT / 100 * 98, "the limit counts real bytes");
}

//@ set socket_send_limit 1
CASE(peer_that_keeps_reading_never_meets_socket_send_limit) {
    enum { ROUNDS = 20 };
    struct link link = open_link();
    int complete = 0;
    for (int i = 0; i < ROUNDS; i++) {
        write_pattern(link.id, 0, BACKLOG_BYTES);
        complete += peer_reads_pattern(link.peer, BACKLOG_BYTES);
    }
    check(complete == ROUNDS, "many times the limit gets through");
}

struct peer {
    int fd;
    size_t size;
    int pause_seconds;
    int nap_microseconds; // after each piece
    bool got_all;
};

static void *read_slowly(void *argument) {
    enum { PIECE = PATTERN_PERIOD * 256 };
    struct peer *peer = argument;
    sleep(peer->pause_seconds);
    peer->got_all = true;
    for (size_t done = 0; peer->got_all && done < peer->size; done += PIECE) {
        peer->got_all = peer_reads_pattern(peer->fd, peer->size - done < PIECE ? peer->size - done : PIECE);
        if (peer->nap_microseconds > 0) {
            usleep(peer->nap_microseconds);
        }
    }
    return NULL;
}

// Writes it all in one callback, and closes.
static bool arrives(struct peer peer, size_t piece) {
    struct link link = open_link();
    peer.fd = link.peer;
    // The harness's small buffers would make this take minutes.
    setsockopt(link.core_fd, SOL_SOCKET, SO_SNDBUF, &(int){MIB}, sizeof(int));
    pthread_t reading = start_thread(read_slowly, &peer);
    for (size_t done = 0; done < peer.size && write_pattern(link.id, done, piece) == 0; done += piece) {
    }
    skynet_socket_close(script.context, link.id);
    pthread_join(reading, NULL);
    return peer.got_all;
}

//@ native
//@ slow
CASE(two_million_small_writes_outlast_a_pause) {
    check(arrives((struct peer){.size = 2000000 * 16, .pause_seconds = 3}, 16), "all arrives");
}

// cloudwu/skynet#759
//@ native
//@ slow
CASE(download_larger_than_the_limit_reaches_a_peer_that_starts_late) {
    check(arrives((struct peer){.size = 400 * MIB, .pause_seconds = 1}, MIB), "all arrives");
}

//@ native
//@ slow
CASE(dripping_peer_is_cut_off_under_a_cap_on_memory) {
    cap_memory();
    check(!arrives((struct peer){.size = 2 * MEMORY_CAP, .nap_microseconds = 200000}, MIB),
          "it is reset");
    check(take_log_lines("the peer is too slow") == 1, "one line says why");
}

//@ set socket_send_limit 1
//@ slow
CASE(stalled_peer_is_cut_off_with_no_further_write) {
    struct link link = open_link();
    write_pattern(link.id, 0, 3 * MIB);
    check(next_event_is(&script, SKYNET_SOCKET_TYPE_ERROR, link.id), "the owner gets ERROR");
    check(!core_holds_descriptor(&link), "the socket is gone");
}

static void *read_a_burst(void *link) {
    sleep(1);
    peer_reads_pattern(((struct link *)link)->peer, HEADROOM);
    return NULL;
}

//@ native
//@ slow
CASE(peer_that_reads_a_burst_and_stalls_earns_no_more_backlog) {
    cap_memory();
    struct link link = open_link();
    pthread_t peer = start_thread(read_a_burst, &link);
    long backlog = 0;
    for (size_t done = 0; write_pattern(link.id, done, MIB) == 0; done += MIB) {
        backlog = info_of(link.id).wbuffer;
    }
    pthread_join(peer, NULL);
    check(backlog > DEFAULT_LIMIT && backlog < DEFAULT_LIMIT + HEADROOM + OVERSHOOT,
          "it is reset at the ceiling");
}

//@ native
//@ slow
CASE(steady_reader_gets_a_download_larger_than_the_cap_on_memory) {
    cap_memory();
    struct peer peer = {.size = MEMORY_CAP / 2 * 3, .nap_microseconds = 100};
    check(arrives(peer, MIB), "all arrives");
}

//@ set socket_send_limit 1
//@ preload
//@ slow
CASE(jump_of_the_clock_resets_no_peer) {
    enum { PART = PATTERN_PERIOD * 8 * KIB };
    struct link link = open_link();
    write_pattern(link.id, 0, 2 * PART);
    jump_seconds(7200);
    check(peer_reads_pattern(link.peer, 2 * PART), "all arrives");
}

enum { PAST_THE_MARK = MIB + HEADROOM / 2 + OVERSHOOT, ORDERS = 100 };

static atomic_int orders_done;

static void write_a_byte(struct actor *self, struct message *message) {
    void *byte = pattern_block(PAST_THE_MARK + orders_done, 1);
    skynet_socket_send(self->context, message->session, byte, 1);
    count_up(&orders_done);
}

static struct actor writer = {.label = "writer", .on_message = write_a_byte};

static void *write_past_the_mark(void *link) {
    write_pattern(((struct link *)link)->id, 0, PAST_THE_MARK);
    return NULL;
}

// With one worker the orders are one turn, and the script runs only if the writer does not wait.
static struct link link_that_holds_its_writer(void) {
    struct link link = open_link();
    launch(&writer);
    // The script would be held itself.
    pthread_join(start_thread(write_past_the_mark, &link), NULL);
    for (int i = 0; i < ORDERS; i++) {
        send_text(&script, &writer, link.id, "write");
    }
    await_count(&orders_done, 1);
    for (int i = 0; i < ORDERS; i++) {
        settle(&logger);
    }
    check(orders_done == 1, "the writer is held after one message, while other services run");
    return link;
}

//@ set socket_send_limit 1
//@ set thread 1
CASE(held_writer_goes_on_as_its_peer_reads) {
    struct link link = link_that_holds_its_writer();
    struct peer peer = {.fd = link.peer, .size = PAST_THE_MARK + ORDERS};
    pthread_t reading = start_thread(read_slowly, &peer);
    await_count(&orders_done, ORDERS);
    check(info_of(link.id).wbuffer > 0, "before the backlog is gone");
    while (info_of(link.id).wbuffer > 0) {
        settle(&logger);
    }
    pthread_join(reading, NULL);
    check(peer.got_all, "all arrives");
}

//@ set socket_send_limit 1
//@ set thread 1
//@ slow
CASE(held_writer_goes_on_when_its_peer_is_reset) {
    link_that_holds_its_writer();
    await_count(&orders_done, ORDERS);
    check(take_log_lines("the peer is too slow") == 1, "one line says why");
}

//@ set socket_send_limit 1
//@ set thread 1
CASE(held_writer_goes_on_when_its_socket_is_closed) {
    struct link link = link_that_holds_its_writer();
    skynet_socket_close(script.context, link.id);
    await_count(&orders_done, ORDERS);
    check(core_holds_descriptor(&link), "while the backlog still waits");
    close(link.peer);
}

//@ set socket_send_limit 1
//@ set thread 1
CASE(held_writer_can_be_killed) {
    struct link link = link_that_holds_its_writer();
    kill_and_await(&writer);
    check(orders_done == 1 && core_holds_descriptor(&link), "while the backlog waits");
    close(link.peer);
}

//@ set socket_send_limit 1
//@ set thread 1
CASE(abort_releases_a_held_writer) {
    struct link link = link_that_holds_its_writer();
    skynet_command(script.context, "ABORT", NULL);
    check(writer.released == 1, "at once");
    close(link.peer);
}
