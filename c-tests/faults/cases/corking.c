// A turn's writes to one socket leave together, and only the peer can tell.
#include <sys/syscall.h>

#include "streams.h"

// A turn that is preempted counts as long, and gathers nothing. So each claim is tried many times.
enum { TRIES = 200, PIECE = 10, PIECES = 5 };

static struct link target;
static atomic_int send_calls, turns;
static size_t written;

EXPORT ssize_t send(int fd, const void *data, size_t size, int flags) {
    send_calls += fd == target.core_fd;
    return syscall(SYS_sendto, fd, data, size, flags, NULL, 0);
}

static void write_pieces(struct actor *self, int count) {
    for (int i = 0; i < count; i++, written += PIECE) {
        skynet_socket_send(self->context, target.id, pattern_block(written, PIECE), PIECE);
    }
}

static struct actor writer = {.label = "writer"};

static void begin(void (*on_message)(struct actor *, struct message *)) {
    target = open_link();
    writer.on_message = on_message;
    launch(&writer);
}

// The session says how many pieces.
static void write_as_told(struct actor *self, struct message *message) {
    write_pieces(self, message->session);
    count_up(&turns);
}

// The fewest system calls for `messages` that are waiting, each of which writes `pieces`.
static int fewest_calls(int messages, int pieces) {
    int fewest = PIECES;
    for (int try = 0; try < TRIES; try++) {
        int before = send_calls, goal = turns + messages;
        for (int i = 0; i < messages; i++) {
            send_text(&script, &writer, pieces, "write");
        }
        await_count(&turns, goal);
        settle(&writer);
        fewest = send_calls - before < fewest ? send_calls - before : fewest;
    }
    return fewest;
}

//@ preload
//@ native
//@ set thread 1
CASE(writes_of_one_turn_leave_in_one_call) {
    begin(write_as_told);
    check(fewest_calls(1, PIECES) == 1, "those of one message do");
    check(fewest_calls(PIECES, 1) == 1, "those of several do");
    check(peer_reads_pattern(target.peer, written), "every byte arrives in order");
}

static atomic_int late_writes;

static void write_once(struct actor *self, UNUSED struct message *message) {
    int before = send_calls;
    write_pieces(self, 1);
    late_writes += send_calls == before;
}

//@ preload
//@ native
CASE(a_lone_write_leaves_at_once) {
    begin(write_once);
    for (int try = 0; try < TRIES; try++) {
        send_text(&script, &writer, 0, "write");
        settle(&writer);
    }
    check(written == TRIES * PIECE && late_writes == 0, "each has left when the call returns");
}

static atomic_int arrived;

static void write_and_wait_for_the_peer(struct actor *self, UNUSED struct message *message) {
    written = 0;
    write_pieces(self, PIECES);
    arrived = peer_reads_pattern(target.peer, written);
}

//@ set thread 1
CASE(writes_do_not_wait_behind_a_callback_that_blocks) {
    begin(write_and_wait_for_the_peer);
    send_text(&script, &writer, 0, "write");
    settle(&writer);
    check(arrived, "they arrive while it waits for them");
}

static void write_and_shut_down(struct actor *self, UNUSED struct message *message) {
    write_pieces(self, PIECES);
    skynet_socket_shutdown(self->context, target.id);
}

CASE(writes_go_before_a_shutdown) {
    begin(write_and_shut_down);
    send_text(&script, &writer, 0, "write");
    settle(&writer);
    check(peer_reads_pattern(target.peer, PIECES * PIECE) && peer_reads_end(target.peer),
          "the peer gets them, and then the end");
}

static bool is_exiting;

static void write_and_exit(struct actor *self, UNUSED struct message *message) {
    write_pieces(self, PIECES);
    is_exiting = true;
    exit(EXIT_SUCCESS);
}

// Runs after the core's exit handler.
__attribute__((destructor)) static void check_at_exit(void) {
    if (is_exiting) {
        char bytes[2 * PIECES * PIECE];
        check(recv(target.peer, bytes, sizeof bytes, MSG_DONTWAIT) == PIECES * PIECE, "they have left");
        trace("finished");
    }
}

//@ native
CASE(writes_are_not_lost_at_exit) {
    begin(write_and_exit);
    send_text(&script, &writer, 0, "write");
    await_count(&turns, 1);
}
