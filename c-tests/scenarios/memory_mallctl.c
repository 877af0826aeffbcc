// The mallctl functions reach the jemalloc that serves malloc.
//@ needs JEMALLOC MALLCTL_CMD
#include <errno.h>

#include "malloc_hook.h"
#include "scenario.h"

enum { BLOCK = 32 << 20 };

// jemalloc refreshes its statistics when `epoch` is written.
static size_t allocated(void) {
    size_t epoch = 1;
    mallctl_int64("epoch", &epoch);
    return mallctl_int64("stats.allocated", NULL);
}

void scenario(void) {
    size_t before = allocated();
    void *block = malloc(BLOCK);
    check(allocated() > before + BLOCK / 2, "stats.allocated sees a block");
    free(block);
    check(allocated() < before + BLOCK / 2, "and sees it go");
    trace("an unknown name reads %zu %d %d", mallctl_int64("unknown", NULL),
          mallctl_opt("unknown", NULL), mallctl_bool("unknown", NULL));

    bool off = false, on = true;
    trace("config.stats: %d", mallctl_bool("config.stats", NULL));
    mallctl_bool("thread.tcache.enabled", &on);
    trace("a write gives the old value: %d", mallctl_bool("thread.tcache.enabled", &off));
    trace("and stores the new one: %d", mallctl_bool("thread.tcache.enabled", &on));
    trace("a command: %d", mallctl_cmd("thread.tcache.flush"));
    check(mallctl_cmd("unknown") == ENOENT, "an unknown command gives ENOENT");

    int arena = 0;
    check(mallctl_opt("arenas.narenas", NULL) > 0, "an int is read");
    mallctl_opt("thread.arena", &arena);
    mallctl_opt("unknown", &arena);
    trace_logs();
}
