// A callback that is replaced or removed while it runs, with more messages already queued.
//@ threads 1 8
#include "scenario.h"
#include "skynet_timer.h"

static atomic_int removed;

static int second_callback(struct skynet_context *context, void *label, UNUSED int type,
                           UNUSED int session, UNUSED uint32_t source, const void *data,
                           size_t size) {
    trace("%s: %s", (char *)label, quoted_bytes(data, size));
    if (strcmp(data, "new data") == 0) {
        skynet_callback(context, "second callback with new data", second_callback);
    } else if (strcmp(data, "remove") == 0) {
        skynet_callback(context, NULL, NULL);
        count_up(&removed);
    }
    return 0;
}

static void first_callback(struct actor *self, struct message *message) {
    trace("first callback: %s", quoted(message->data));
    if (strcmp(message->data, "replace") == 0) {
        skynet_callback(self->context, "second callback", second_callback);
    }
}

static int queue_messages(struct actor *self) {
    const char *texts[] = {"one", "replace", "two", "new data", "three", "remove", "unheard"};
    for (int i = 0; i < COUNT_OF(texts); i++) {
        send_text(self, self, 0, texts[i]);
    }
    return 0;
}

static struct actor changer = {
    .label = "changer", .on_init = queue_messages, .on_message = first_callback};

void scenario(void) {
    launch(&changer);
    await_count(&removed, 1);
    trace("send without a callback: %d", send_text(&script, &changer, 5, "unheard too"));
    skynet_timeout(script.handle, 3, 1);
    trace_next(&script);
    trace_mail(&script);
}
