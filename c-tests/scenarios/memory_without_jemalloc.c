// Without jemalloc the figures are 0, and the calls that need it say so.
//@ needs SYSTEM_MALLOC
#include "malloc_hook.h"
#include "scenario.h"

void scenario(void) {
    void *block = malloc(1 << 20);
    trace("service %zu, node %zu, blocks %zu", malloc_current_memory(), malloc_used_memory(),
          malloc_memory_block());
    free(block);
    trace("mallctl_int64: %zu", mallctl_int64("stats.allocated", NULL));
    trace("mallctl_opt: %d", mallctl_opt("arenas.narenas", NULL));
    dump_c_mem();
    trace_logs();
}
