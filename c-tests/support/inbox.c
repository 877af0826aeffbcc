// Where an actor leaves the messages it received for the script to read.
#include <pthread.h>

#include "scenario.h"
#include "skynet_socket.h"

static pthread_mutex_t inbox_lock = PTHREAD_MUTEX_INITIALIZER;

void record(struct actor *self, struct message *message) {
    struct message *copy = malloc(sizeof *copy);
    *copy = *message;
    if (message->data != NULL) {
        copy->data = memcpy(calloc(message->size + 1, 1), message->data, message->size);
    }
    pthread_mutex_lock(&inbox_lock);
    *(self->inbox_first ? &self->inbox_last->next : &self->inbox_first) = copy;
    self->inbox_last = copy;
    pthread_mutex_unlock(&inbox_lock);
    count_up(&self->inbox_length);
}

static void discard(struct message *message) {
    if (message->type == PTYPE_SOCKET) {
        free(((struct skynet_socket_message *)message->data)->buffer);
    }
    free(message->data);
    free(message);
}

struct message *await_message(struct actor *actor) {
    static struct message *taken;
    if (taken != NULL) {
        discard(taken);
    }
    await_count(&actor->inbox_length, 1);
    actor->inbox_length--;
    pthread_mutex_lock(&inbox_lock);
    taken = actor->inbox_first;
    actor->inbox_first = taken->next;
    pthread_mutex_unlock(&inbox_lock);
    return taken;
}

void forget_mail(struct actor *actor) {
    settle(actor);
    while (actor->inbox_length > 0) {
        await_message(actor);
    }
}
