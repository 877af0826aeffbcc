// The exact words of the core's own log lines, which operators search for.
//@ needs ERROR_PREFIX
#include "sockets.h"

static int fail(UNUSED struct actor *self) {
    return 1;
}

static struct actor doomed = {.label = "doomed", .on_init = fail};

static void misuse_sockets(void) {
    int port;
    int listener = listen_quietly(LOOPBACK, &port);
    forget_mail(&logger);
    write_text(listener, "to a listener");
    settle_sockets();

    char *long_host = filled('h', KIB);
    long_host[KIB - 1] = '\0';
    skynet_socket_connect(script.context, long_host, port);
    free(long_host);
}

void scenario(void) {
    misuse_sockets();
    launch_from(&script, &doomed);
    skynet_send(script.context, 0, NOBODY, PTYPE_TEXT, 0, NULL, SIZE_MAX);
    skynet_sendname(script.context, 0, "GLOBAL", PTYPE_TEXT, 0, NULL, SIZE_MAX);
    skynet_send(script.context, 0, 0, PTYPE_TEXT, 0, "x", 1);
    skynet_queryname(script.context, "GLOBAL");
    command(&script, "REG", "GLOBAL");
    command(&script, "NAME", "GLOBAL :%x", script.handle);
    command(&script, "KILL", "GLOBAL");
    command(&script, "KILL", ":%08x", NOBODY);
    trace_mail(&logger);
}
