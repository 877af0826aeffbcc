// SIGHUP becomes a message to the logger, and SIGPIPE is ignored.
#include <errno.h>
#include <signal.h>

#include "scenario.h"

void scenario(void) {
    kill(getpid(), SIGHUP);
    trace_next(&logger);
    trace_mail(&script);

    int ends[2];
    require(pipe(ends) == 0, "pipe");
    close(ends[0]);
    check(write(ends[1], "x", 1) < 0 && errno == EPIPE, "a write to a broken pipe only fails");
}
