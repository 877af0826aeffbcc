// A block is charged to the service that allocated it until it is freed, by whomever.
//@ needs JEMALLOC
#include "malloc_hook.h"
#include "scenario.h"

// Figures are traced in whole units, which hides headers, size classes and the node's own blocks.
enum { UNIT = 16 << 20, SMALL_BLOCKS = 10000, BLOCK_UNIT = 1000 };
// Leaves room for a header, so that a block does not fall into the next size class.
enum { BLOCK = UNIT - (64 << 10) };

static void *block;
static size_t node_baseline;

static long in_units(size_t now, size_t baseline, long unit) {
    return ((long)(now - baseline) + unit / 2) / unit;
}

static void trace_figures(const char *when) {
    trace("%s: service %ld, node %ld", when, in_units(malloc_current_memory(), 0, UNIT),
          in_units(malloc_used_memory(), node_baseline, UNIT));
}

static void free_block(UNUSED struct actor *self, UNUSED struct message *message) {
    trace_figures("another service");
    free(block);
    trace_figures("another service, having freed it");
}

static struct actor other = {.label = "other", .on_message = free_block};

static void count_blocks(void) {
    static void *small[SMALL_BLOCKS];
    size_t baseline = malloc_memory_block();
    for (int i = 0; i < SMALL_BLOCKS; i++) {
        small[i] = malloc(1 + i % 100);
    }
    trace("thousands of blocks: %ld", in_units(malloc_memory_block(), baseline, BLOCK_UNIT));
    for (int i = 0; i < SMALL_BLOCKS; i++) {
        free(small[i]);
    }
    trace("after freeing them: %ld", in_units(malloc_memory_block(), baseline, BLOCK_UNIT));
}

static void trace_dump(void) {
    forget_mail(&logger);
    dump_c_mem();
    settle(&logger);
    trace("dump begins %s", quoted(await_message(&logger)->data));
    while (logger.inbox_length > 0) {
        const char *line = await_message(&logger)->data;
        uint32_t handle;
        size_t kib;
        if (sscanf(line, ":%8x -> %zukb", &handle, &kib) == 2 && handle == script.handle) {
            trace("dump has :%x with %ld", handle, in_units(kib * 1024, 0, UNIT));
        } else if (sscanf(line, "+total: %zukb", &kib) == 1) {
            trace("dump's total is %ld", in_units(kib * 1024, node_baseline, UNIT));
        }
    }
}

void scenario(void) {
    launch(&other);
    node_baseline = malloc_used_memory();
    block = malloc(BLOCK);
    trace_figures("malloc");
    block = realloc(block, 2 * BLOCK);
    trace_figures("realloc");
    trace_dump();
    send_text(&script, &other, 0, "free it");
    settle(&other);
    trace_figures("the first service again");

    block = calloc(BLOCK / 16, 16);
    trace_figures("calloc");
    free(block);
    block = aligned_alloc(4096, BLOCK);
    trace_figures("aligned_alloc");
    free(block);
    block = skynet_lalloc(NULL, 0, BLOCK);
    trace_figures("skynet_lalloc, which is not counted");
    skynet_lalloc(block, BLOCK, 0);
    count_blocks();
}
