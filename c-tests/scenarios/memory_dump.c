// memory_info_dump and skynet_debug_memory write to stderr.
//@ needs JEMALLOC
#include <fcntl.h>

#include "malloc_hook.h"
#include "scenario.h"

// Traces how what was written to stderr since the last call begins.
static void trace_stderr(const char *what, size_t length) {
    char start[64] = "";
    require(pread(STDERR_FILENO, start, length, 0) >= 0, "pread");
    require(ftruncate(STDERR_FILENO, 0) == 0, "ftruncate");
    trace("%s begins %s", what, quoted(start));
}

void scenario(void) {
    int file = open("stderr", O_RDWR | O_CREAT | O_APPEND, 0600);
    require(dup2(file, STDERR_FILENO) >= 0, "redirecting stderr");

#if DUMP_OPTIONS
    memory_info_dump("Jmdablxe");
    trace_stderr("the dump as JSON", 1);
    memory_info_dump(NULL);
#elif TREE_HEADERS
    memory_info_dump();
#else
    // Old callers pass nothing, so whatever is in the argument's register must be ignored.
    memory_info_dump((const char *)1);
#endif
    trace_stderr("the dump", strlen("___ Begin jemalloc statistics ___"));

    skynet_debug_memory("note");
    trace_stderr("skynet_debug_memory", strlen("[:01000002] note "));
}
