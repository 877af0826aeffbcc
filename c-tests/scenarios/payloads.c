// Who owns a payload: copies, hand-overs, and payloads that the receiver keeps or passes on.
#include "scenario.h"

enum { COUNT = 300, LARGE = 4 << 20 };

static struct message kept[COUNT];
static atomic_int kept_count;

static void keep(UNUSED struct actor *self, struct message *message) {
    message->kept = true;
    kept[kept_count] = *message;
    count_up(&kept_count);
}

static struct actor keeper = {.label = "keeper", .on_message = keep};

static void pass_on(struct actor *self, struct message *message) {
    message->kept = true;
    skynet_send(self->context, message->source, keeper.handle, message->type | PTYPE_TAG_DONTCOPY,
                message->session, message->data, message->size);
}

static struct actor relay = {.label = "relay", .on_message = pass_on};

static struct message *round_trip(struct actor *to, int type, void *data, size_t size) {
    kept_count = 0;
    skynet_send(script.context, 0, to->handle, type, 0, data, size);
    await_count(&kept_count, 1);
    return &kept[0];
}

static void keep_every_small_size(void) {
    char bytes[COUNT];
    kept_count = 0;
    for (int size = 0; size < COUNT; size++) {
        memset(bytes, size, sizeof bytes);
        skynet_send(script.context, 0, keeper.handle, PTYPE_TEXT, 0, bytes, size);
    }
    await_count(&kept_count, COUNT);

    int intact = 0;
    for (int size = 0; size < COUNT; size++) {
        char *grown = realloc(kept[size].data, 2 * COUNT);
        memset(bytes, size, sizeof bytes);
        intact += kept[size].size == (size_t)size && !memcmp(grown, bytes, size) && !grown[size];
        free(grown);
    }
    trace("%d of %d kept copies are intact malloc blocks that end in NUL", intact, COUNT);
}

void scenario(void) {
    launch(&keeper);
    launch(&relay);
    keep_every_small_size();

    char *block = strdup("handed over");
    struct message *got = round_trip(&keeper, PTYPE_TAG_DONTCOPY, block, strlen(block));
    check(got->data == block, "DONTCOPY delivers the same block");
    got = round_trip(&relay, PTYPE_CLIENT | PTYPE_TAG_DONTCOPY, block, strlen(block));
    check(got->data == block, "a relay passes on the same block");
    trace_message(&keeper, got);
    free(block);

    block = memset(malloc(LARGE), 'L', LARGE);
    got = round_trip(&keeper, PTYPE_TEXT, block, LARGE);
    check(got->data != block && got->size == LARGE && !memcmp(got->data, block, LARGE),
          "a large payload is copied whole");
    free(got->data);
    free(block);
}
