// Threads that the core did not start send and log with a context whose callback is doing the same.
//@ threads 1 8
#include <pthread.h>

#include "scenario.h"

enum { THREADS = 3, STREAMS = THREADS + 1, EACH = 1000 };

struct tally {
    int next[STREAMS];
    int in_order;
};

static struct tally messages, lines;
static atomic_int with_a_handle;

static void count(struct actor *self, struct message *message) {
    struct tally *tally = self == &logger ? &lines : &messages;
    int stream, number;
    if (sscanf(message->data, "stream %d number %d", &stream, &number) == 2) {
        tally->in_order += number == tally->next[stream]++ && message->source == script.handle;
    }
}

static struct actor receiver = {.label = "receiver", .on_message = count};

static void send_stream(int stream) {
    for (int number = 0; number < EACH; number++) {
        char text[64];
        snprintf(text, sizeof text, "stream %d number %d", stream, number);
        send_text(&script, &receiver, 0, text);
        skynet_error(script.context, "stream %d number %d", stream, number);
    }
}

static void *foreign_sender(void *stream) {
    send_stream((intptr_t)stream);
    with_a_handle += skynet_current_handle() != 0;
    return NULL;
}

static void *wake_idle_node(UNUSED void *nothing) {
    enum { UNTIL_WORKERS_SLEEP_MICROSECONDS = 50000 };
    usleep(UNTIL_WORKERS_SLEEP_MICROSECONDS);
    skynet_send(NULL, NOBODY, script.handle, PTYPE_TEXT, 0, "wake up", 7);
    return NULL;
}

void scenario(void) {
    pthread_t threads[THREADS];
    launch(&receiver);
    settle(&logger);
    logger.on_message = count;
    for (intptr_t i = 0; i < THREADS; i++) {
        require(pthread_create(&threads[i], NULL, foreign_sender, (void *)i) == 0, "a thread");
    }
    send_stream(THREADS);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    settle(&receiver);
    settle(&logger);
    trace("in order: %d messages and %d log lines", messages.in_order, lines.in_order);
    trace("foreign threads with a current handle: %d", with_a_handle);

    require(pthread_create(&threads[0], NULL, wake_idle_node, NULL) == 0, "a thread");
    trace_next(&script);
    pthread_join(threads[0], NULL);
}
