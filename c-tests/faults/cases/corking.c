// A turn's writes to one socket leave together, and only the peer can tell.
#include <sys/ioctl.h>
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
    check(fewest_calls(1, PIECES) == 2, "those of one message do, after the first");
    check(fewest_calls(PIECES, 1) == 1, "those of several messages do");
    check(peer_reads_pattern(target.peer, written), "every byte arrives in order");
}

static atomic_int late_writes;

static void write_as_told_and_watch(struct actor *self, struct message *message) {
    int before = send_calls;
    write_pieces(self, message->session);
    late_writes += send_calls == before;
    count_up(&turns);
}

//@ preload
//@ native
//@ set thread 1
CASE(a_lone_write_leaves_at_once) {
    begin(write_as_told_and_watch);
    for (int try = 0; try < TRIES; try++) {
        send_text(&script, &writer, try % 2 ? 1 : PIECES, "write");
        await_count(&turns, try + 1);
    }
    check(late_writes == 0, "also after a turn with several");
}

static void (*when_corked)(struct actor *);

static void write_until_corked(struct actor *self, UNUSED struct message *message) {
    int before = send_calls;
    write_pieces(self, PIECES);
    if (send_calls - before == 1) {
        when_corked(self);
        count_up(&turns);
    } else {
        send_text(self, self, 0, "again");
    }
}

static void with_corked_writes(void (*action)(struct actor *)) {
    when_corked = action;
    begin(write_until_corked);
    send_text(&script, &writer, 0, "write");
    await_count(&turns, 1);
}

static void wait_for_the_peer(UNUSED struct actor *self) {
    check(peer_reads_pattern(target.peer, written), "they arrive while it waits for them");
}

//@ preload
//@ native
//@ set thread 1
CASE(writes_do_not_wait_behind_a_callback_that_blocks) {
    with_corked_writes(wait_for_the_peer);
}

static void shut_down(struct actor *self) {
    skynet_socket_shutdown(self->context, target.id);
}

//@ preload
//@ native
CASE(writes_go_before_a_shutdown) {
    with_corked_writes(shut_down);
    check(peer_reads_pattern(target.peer, written) && peer_reads_end(target.peer),
          "the peer gets them, and then the end");
}

static bool is_exiting;

static void call_exit(UNUSED struct actor *self) {
    is_exiting = true;
    exit(EXIT_SUCCESS);
}

// Runs after the core's exit handler.
__attribute__((destructor)) static void check_at_exit(void) {
    if (is_exiting) {
        int arrived;
        check(ioctl(target.peer, FIONREAD, &arrived) == 0 && (size_t)arrived == written, "they have left");
        trace("finished");
    }
}

//@ preload
//@ native
CASE(writes_are_not_lost_at_exit) {
    with_corked_writes(call_exit);
}
