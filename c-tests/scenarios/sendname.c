// skynet_sendname to local addresses. Global names are in the harbor scenario.
#include "scenario.h"

static struct actor receiver = {.label = "receiver"};

static void request(uint32_t source, const char *address) {
    int type = PTYPE_TEXT | PTYPE_TAG_ALLOCSESSION;
    trace("to %s: %d", address, skynet_sendname(script.context, source, address, type, 0, "hi", 2));
}

void scenario(void) {
    launch(&receiver);
    skynet_command(receiver.context, "REG", ".receiver");
    char address[sizeof ":ffffffff"];

    request(0, ".receiver");
    request(NOBODY, ".receiver");
    snprintf(address, sizeof address, ":%x", receiver.handle);
    request(0, address);
    snprintf(address, sizeof address, ":%08X", receiver.handle);
    request(0, address);

    trace("an unknown name uses no session, an unknown handle uses one");
    request(0, ".unknown");
    request(0, ".receiver");
    request(0, ":1fffff0");
    request(0, ".receiver");

    trace("handed over: %d",
          skynet_sendname(script.context, 0, ".receiver", PTYPE_CLIENT | PTYPE_TAG_DONTCOPY, 8,
                          strdup("own"), 3));
    trace_mail(&receiver);
}
