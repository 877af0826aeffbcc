// ABORT retires every service, tells nobody, and ends the process despite timers and sockets.
//@ slow
#include "sockets.h"

enum { CROWD = 20 };

static struct actor crowd[CROWD];
static atomic_int notices;

static void count_notice(UNUSED struct actor *self, UNUSED struct message *message) {
    notices++;
}

static struct actor monitor = {.label = "monitor", .on_message = count_notice};

static void trace_at_exit(void) {
    int released = 0;
    for (int i = 0; i < CROWD; i++) {
        released += crowd[i].released;
    }
    trace("at exit: %d of %d released, the script %d, the logger %d", released, CROWD,
          script.released, logger.released);
    trace("%d log lines and notices", notices);
}

void scenario(void) {
    int port;
    for (int i = 0; i < CROWD; i++) {
        crowd[i].label = "crowd";
        launch(&crowd[i]);
    }
    launch(&monitor);
    skynet_command(monitor.context, "REG", ".monitor");
    command_on(&script, "MONITOR", &monitor);
    command(&script, "TIMEOUT", "1000000");
    listen_quietly(LOOPBACK, &port);
    write_filled(open_link().id, 'u', BACKLOG_BYTES);
    settle(&logger);
    logger.on_message = count_notice;

    atexit(trace_at_exit);
    trace_command(&script, "ABORT", NULL);
    trace("send afterwards: %d", send_text(&script, &crowd[0], 0, "gone"));
    trace_command(&script, "QUERY", ".monitor");
}
