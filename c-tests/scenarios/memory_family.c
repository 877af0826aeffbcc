// The malloc family as a service sees it, with either allocator.
#include <malloc.h>

#include "scenario.h"

static bool all_bytes_are(const char *bytes, char value, size_t size) {
    return size == 0 || (bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0);
}

static void resize_blocks(void) {
    const size_t sizes[] = {1, 24, 100, 4096, 100000, 5 << 20, 300, 8};
    char *block = NULL, *lua_block = NULL;
    size_t previous = 0;
    int kept = 0, zeroed = 0, aligned = 0;
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        size_t size = sizes[i], common = size < previous ? size : previous;
        block = skynet_realloc(block, size);
        lua_block = skynet_lalloc(lua_block, previous, size);
        kept += all_bytes_are(block, 'k', common) && all_bytes_are(lua_block, 'k', common);
        memset(block, 'k', size);
        memset(lua_block, 'k', size);
        previous = size;

        char *dirty = memset(skynet_malloc(size), 'd', size);
        aligned += (uintptr_t)dirty % sizeof(void *) == 0;
        skynet_free(dirty);
        char *clean = skynet_calloc(size, 1);
        zeroed += all_bytes_are(clean, 0, size);
        skynet_free(clean);
    }
    trace("of %d sizes: %d kept by resizing, %d zeroed, %d aligned", COUNT_OF(sizes), kept, zeroed,
          aligned);
    skynet_free(block);
    check(skynet_lalloc(lua_block, previous, 0) == NULL, "skynet_lalloc frees at size 0");
}

static void align_blocks(void) {
    for (size_t alignment = 16; alignment <= 65536; alignment *= 16) {
        char *old_style = memalign(alignment, 100), *c11 = aligned_alloc(alignment, alignment);
        trace("aligned to %zu: memalign %d, aligned_alloc %d", alignment,
              (uintptr_t)old_style % alignment == 0, (uintptr_t)c11 % alignment == 0);
        free(memset(old_style, 1, 100));
        free(memset(c11, 1, alignment));
    }
}

void scenario(void) {
    resize_blocks();
    align_blocks();
    skynet_free(NULL);

    char *from_libc;
    require(asprintf(&from_libc, "%s", "allocated inside libc") > 0, "asprintf");
    skynet_send(script.context, 0, script.handle, PTYPE_TAG_DONTCOPY, 0, from_libc,
                strlen(from_libc));
    trace_mail(&script);
}
