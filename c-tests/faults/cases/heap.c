// The node's side of test_allocator.py.
#include "gauges.h"

enum { BLOCK = 200 };

static void *volatile sink;

__attribute__((constructor)) static void allocate_early(void) {
    free(malloc(BLOCK));
}

STAGE(exhaust) {
    const char *call = skynet_getenv("call");
    size_t size = 1024 * MIB;
    set_limit(RLIMIT_CORE, 0);
    set_limit(RLIMIT_DATA, status_bytes("VmData:") + size / 2);
    if (strcmp(call, "send") == 0) {
        skynet_send(script.context, 0, script.handle, PTYPE_TEXT, 0, &size, size);
    } else if (strcmp(call, "calloc") == 0) {
        sink = calloc(1, size);
    } else if (strcmp(call, "realloc") == 0) {
        sink = realloc(malloc(1), size);
    } else {
        sink = strcmp(call, "memalign") == 0 ? memalign(KIB, size) : malloc(size);
    }
}

static void innocent(void) {
    free(malloc(BLOCK));
}

static void leaker(void) {
    sink = malloc(BLOCK);
}

STAGE(leak) {
    for (int i = 0; i < 20000; i++) {
        innocent();
        leaker();
    }
    Dl_info module;
    dladdr(leaker, &module);
    trace("loaded at %p", module.dli_fbase);
    check(mallctl_cmd("prof.dump") == 0, "the profile is written");
}

STAGE(show_options) {
    trace("arenas %d, background thread %d", mallctl_opt("opt.narenas", NULL),
          mallctl_bool("background_thread", NULL));
    free(filled('d', BLOCK));
    sink = malloc(BLOCK);
    trace("a reused block holds %d", ((char *)sink)[BLOCK / 2]);
}
