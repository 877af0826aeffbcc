// TIMEOUT 0 is a barrier: it comes after all that is queued and before all that is sent later.
//@ threads 1 8
#include "scenario.h"

static struct actor other = {.label = "other"};

void scenario(void) {
    launch(&other);
    send_text(&script, &script, 0, "own, before");
    send_text(&other, &script, 0, "another's, before");
    skynet_command(script.context, "TIMEOUT", "0");
    send_text(&other, &script, 0, "another's, between");
    skynet_command(script.context, "TIMEOUT", "0");
    send_text(&script, &script, 0, "own, after");
    trace_mail(&script);
}
