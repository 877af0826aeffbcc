// Sends that are refused as malformed.
//@ needs SEND_CHECKS
#include "scenario.h"

void scenario(void) {
    const size_t too_large = (size_t)1 << 56;
    const int request = PTYPE_TEXT | PTYPE_TAG_ALLOCSESSION;
    const int handed_over = request | PTYPE_TAG_DONTCOPY;
    struct skynet_context *context = script.context;
    forget_mail(&logger);

    trace("too large: %d", skynet_send(context, 0, NOBODY, request, 0, "x", too_large));
    trace("too large, handed over: %d",
          skynet_send(context, 0, NOBODY, handed_over, 0, malloc(1), too_large));
    trace("too large for a global name: %d",
          skynet_sendname(context, 0, "GLOBAL", handed_over, 0, malloc(1), too_large));
    trace("next session: %d", skynet_send(context, 0, 0, request, 0, NULL, 0));

    trace("data for destination 0: %d", skynet_send(context, 0, 0, request, 0, "x", 1));
    trace("the same, handed over: %d", skynet_send(context, 0, 0, handed_over, 0, malloc(1), 1));
    trace("next session: %d", skynet_send(context, 0, 0, request, 0, NULL, 0));
    trace_logs();
}
