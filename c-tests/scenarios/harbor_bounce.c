// A node with harbor 0 still forwards, and a dead service's remote callers get their errors.
//@ set harbor 0
//@ threads 1
#include "scenario.h"
#include "skynet_harbor.h"

static atomic_int forwarded;

static void open_envelope(UNUSED struct actor *self, struct message *message) {
    const struct remote_message *envelope = message->data;
#if TYPED_HARBOR
    int type = envelope->type;
#else
    int type = message->type;
#endif
    trace("for %x from :%x type %d session %d data %s", envelope->destination.handle,
          message->source, type, message->session, quoted_bytes(envelope->message, envelope->sz));
    free((void *)envelope->message);
    count_up(&forwarded);
}

static struct actor harbor = {.label = "harbor", .on_message = open_envelope};
static struct actor victim = {.label = "victim"};

void scenario(void) {
    launch(&harbor);
    launch(&victim);
    skynet_harbor_start(harbor.context);
    trace("the first handles are %x and %x", logger.handle, script.handle);

    skynet_sendname(script.context, 0, "GLOBAL", PTYPE_TEXT, 1, "named", 5);
    skynet_send(harbor.context, 0x02000009, victim.handle, PTYPE_RESERVED_LUA, 42, "call", 4);
    command_on(&script, "KILL", &victim);
    await_count(&forwarded, 2);
}
