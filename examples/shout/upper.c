// The service `upper`: answers each text message with the same text in capitals.

#include <ctype.h>
#include <stdlib.h>

#include "skynet.h"

static int on_message(struct skynet_context *ctx, void *ud, int type, int session, uint32_t source,
                      const void *msg, size_t size) {
    (void)ud;
    if (type != PTYPE_TEXT) {
        return 0;
    }
    const unsigned char *text = msg;
    char *capitals = malloc(size);
    for (size_t i = 0; i < size; i++) {
        capitals[i] = toupper(text[i]);
    }
    // The session leads the reply to the call that waits for it. DONTCOPY hands the buffer over.
    skynet_send(ctx, 0, source, PTYPE_RESPONSE | PTYPE_TAG_DONTCOPY, session, capitals, size);
    return 0;
}

// A service without state needs no upper_create or upper_release.
int upper_init(void *instance, struct skynet_context *ctx, const char *args) {
    (void)instance, (void)args;
    skynet_callback(ctx, NULL, on_message);
    return 0;
}
