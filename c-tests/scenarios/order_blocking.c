// What a callback made runnable is run by other workers while that callback blocks.
//@ threads 2 8
#include "sockets.h"

static struct actor helper = {.label = "helper"};
static struct actor child = {.label = "child"};

static void trace_while_blocking(struct actor *receiver) {
    block_until(&receiver->inbox_length, 1);
    trace_next(receiver);
}

// No step below returns from the script's callback.
void scenario(void) {
    launch(&helper);
    struct link link = open_link();
    forget_mail(&logger);

    send_text(&script, &helper, 0, "a message");
    trace_while_blocking(&helper);
    skynet_error(script.context, "a log line");
    trace_while_blocking(&logger);
    launch(&child);
    send_text(&script, &child, 0, "to a new service");
    trace_while_blocking(&child);
    skynet_command(helper.context, "TIMEOUT", "1");
    trace_while_blocking(&helper);
    skynet_socket_start(helper.context, link.id);
    trace_while_blocking(&helper);
    peer_write(link.peer, "a packet");
    trace_while_blocking(&helper);
}
