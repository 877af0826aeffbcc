// Embeds the core, and drives it from this program's threads: workers for the messages, one for
// the sockets, and the main thread for the timers. docs/c-api.md has the link lines.

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "echo.h"
#include "skynet_handle.h"
#include "skynet_harbor.h"
#include "skynet_imp.h"
#include "skynet_server.h"
#include "skynet_socket.h"
#include "skynet_timer.h"

enum {
    WORKERS = 2,
    WHOLE_BACKLOG = 0,       // the weight: a turn serves the backlog shifted right by this
    NAP_MICROSECONDS = 2500, // a quarter of a timer tick, as in skynet
};

static void *serve_messages(void *unused) {
    skynet_initthread(THREAD_WORKER);
    struct message_queue *next = NULL;
    while (skynet_context_total() > 0) {
        next = skynet_context_message_dispatch(NULL, next, WHOLE_BACKLOG);
        if (!next) {
            usleep(NAP_MICROSECONDS);
        }
    }
    return unused;
}

static void *serve_sockets(void *unused) {
    skynet_initthread(THREAD_SOCKET);
    while (skynet_socket_poll() != 0) {
    }
    return unused;
}

static void serve_timers(void) {
    while (skynet_context_total() > 0) {
        skynet_updatetime();
        usleep(NAP_MICROSECONDS);
    }
}

static pthread_t spawn(void *(*serve)(void *)) {
    pthread_t thread;
    int error = pthread_create(&thread, NULL, serve, NULL);
    if (error) {
        fprintf(stderr, "cannot start a thread: %s\n", strerror(error));
        exit(1);
    }
    return thread;
}

static struct skynet_context *launch(const char *module, const char *argument) {
    struct skynet_context *service = skynet_context_new(module, argument);
    if (!service) {
        fprintf(stderr, "cannot launch %s\n", module);
        exit(1);
    }
    return service;
}

int main(void) {
    skynet_globalinit();
    skynet_harbor_init(0);
    skynet_timer_init();
    skynet_socket_init();
    skynet_module_insert(&echo_module);

    // Log lines go to the service named "logger". This is the built-in one, on stdout.
    skynet_handle_namehandle(skynet_context_handle(launch("logger", NULL)), "logger");
    launch("echo", "hello from our own threads");

    pthread_t sockets = spawn(serve_sockets);
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        workers[i] = spawn(serve_messages);
    }
    serve_timers();

    for (int i = 0; i < WORKERS; i++) {
        pthread_join(workers[i], NULL);
    }
    skynet_socket_exit();
    pthread_join(sockets, NULL);
    skynet_socket_free();
    skynet_globalexit();
    puts("the node has ended");
    return 0;
}
