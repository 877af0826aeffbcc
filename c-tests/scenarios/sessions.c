// Each service has one session counter, shared by sends, timeouts and skynet_context_newsession.
#include "scenario.h"
#include "skynet_server.h"

enum { MANY = 100000 };

static struct actor other = {.label = "other"};

static int request(struct actor *from, uint32_t to) {
    return skynet_send(from->context, 0, to, PTYPE_TEXT | PTYPE_TAG_ALLOCSESSION, 0, NULL, 0);
}

void scenario(void) {
    launch(&other);
    trace("request: %d", request(&script, other.handle));
    trace("to destination 0: %d", request(&script, 0));
    trace_command(&script, "TIMEOUT", "0");
    trace("newsession: %d", skynet_context_newsession(script.context));
    trace("an explicit session: %d", send_text(&script, &other, 1000, "explicit"));
    trace("failed request: %d", request(&script, NOBODY));
    trace("request: %d", request(&script, other.handle));
    trace_mail(&other);
    trace("another service's first: %d", request(&other, script.handle));
    trace_mail(&script);

    int last = request(&script, 0), gaps = 0;
    for (int i = 0; i < MANY; i++) {
        gaps += request(&script, 0) != ++last;
    }
    trace("up to %d with %d gaps", last, gaps);
}
