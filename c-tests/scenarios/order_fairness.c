// Services that always have mail starve neither other services, nor timers, nor sockets.
//@ threads 1 8
#include "sockets.h"

// More than the workers, so that none is left idle.
enum { SPINNERS = 10, PAIRS = 10 };

static atomic_int stop;

static void answer_for_ever(struct actor *self, struct message *message) {
    if (!stop) {
        skynet_send(self->context, 0, message->source, PTYPE_TEXT, 0, NULL, 0);
    }
}

static struct actor *launch_busy(void) {
    static struct actor busy[SPINNERS + 2 * PAIRS];
    static int count;
    struct actor *actor = &busy[count++];
    *actor = (struct actor){.label = "busy", .on_message = answer_for_ever};
    launch(actor);
    return actor;
}

static struct actor quiet = {.label = "quiet"};

void scenario(void) {
    launch(&quiet);
    struct link link = open_link();
    for (int i = 0; i < SPINNERS; i++) {
        struct actor *spinner = launch_busy();
        send_text(spinner, spinner, 0, "spin");
    }
    for (int i = 0; i < PAIRS; i++) {
        struct actor *left = launch_busy();
        send_text(left, launch_busy(), 0, "rally");
    }

    send_text(&script, &quiet, 0, "a message");
    trace_next(&quiet);
    skynet_command(script.context, "TIMEOUT", "1");
    trace_next(&script);
    peer_write(link.peer, "a packet");
    trace_next(&script);
    stop = 1;
}
