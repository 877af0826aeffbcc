// The malloc family, as third-party libraries use it.

// The harness compiles without optimisation, which _FORTIFY_SOURCE needs. cloudwu/skynet#1907
#if __GNUC__ >= 12 && !defined(__clang__)
#pragma GCC optimize("O2")
#undef _FORTIFY_SOURCE
#define _FORTIFY_SOURCE 3
#endif

#include <malloc.h>
#include <stddef.h>

#include "faults.h"

enum { ALIGNMENT = 256, PAGE = 4096, MAKERS = 9 };

static void *make_block(int maker, size_t size, size_t *alignment) {
    void *block = NULL;
    *alignment = maker < 4 ? 1 : maker < 7 ? ALIGNMENT : PAGE;
    switch (maker) {
    case 0:
        return malloc(size);
    case 1:
        return calloc(1, size);
    case 2:
        return realloc(NULL, size);
    case 3:
        return asprintf((char **)&block, "%*s", (int)size, "") < 0 ? NULL : block;
    case 4:
        return memalign(ALIGNMENT, size);
    case 5:
        return aligned_alloc(ALIGNMENT, (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT);
    case 6:
        return posix_memalign(&block, ALIGNMENT, size) == 0 ? block : NULL;
    case 7:
        return valloc(size);
    default:
        return pvalloc(size);
    }
}

// cloudwu/skynet#672, cloudwu/skynet#863, cloudwu/skynet#2032
//@ native
CASE(block_from_any_entry_point_can_be_measured_resized_and_freed) {
    const size_t sizes[] = {1, 24, 1000, 100000, 5 * MIB};
    for (int maker = 0; maker < MAKERS; maker++) {
        bool good = true;
        for (int i = 0; i < COUNT_OF(sizes); i++) {
            size_t size = sizes[i], alignment;
            free(make_block(maker, size, &alignment));
            char *block = make_block(maker, size, &alignment);
            require(block != NULL, "allocating");
            size_t usable = malloc_usable_size(block);
            good &= (uintptr_t)block % alignment == 0 && usable >= size;
            // Volatile, since the fortified memset knows only the size that was asked for.
            for (volatile char *byte = block; byte < block + usable; byte++) {
                *byte = 'u';
            }
            block = realloc(block, 3 * size);
            good &= block[0] == 'u' && block[size - 1] == 'u';
            free(block);
        }
        check(good, "an entry point's blocks are aligned, wholly usable and kept by realloc");
    }
}

CASE(fortified_module_fills_its_blocks) {
    enum { LARGEST = 300 };
    if (__USE_FORTIFY_LEVEL < 3) {
        skip_case("_FORTIFY_SOURCE=3 needs GCC 12");
    }
    int whole = 0;
    for (size_t size = 1; size <= LARGEST; size++) {
        char *block = memset(malloc(size), 'f', size);
        skynet_send(script.context, 0, script.handle, PTYPE_TAG_DONTCOPY, 0, block, size);
        whole += strspn(await_message(&script)->data, "f") == size;
    }
    check(whole == LARGEST, "every byte that was asked for is the caller's");
}

CASE(calloc_takes_a_zero_size_and_refuses_an_overflow) {
    volatile size_t zero = 0, half_of_all = SIZE_MAX / 2 + 1;
    free(calloc(3, zero));
    free(calloc(zero, 3));
    check(calloc(half_of_all, 2) == NULL, "an overflowing product gives NULL");
}

CASE(calloc_aligns_for_any_type) {
    enum { BLOCKS = 64, SIZE = 24 };
    void *blocks[BLOCKS];
    int aligned = 0;
    for (int i = 0; i < BLOCKS; i++) {
        blocks[i] = calloc(1, SIZE);
        aligned += (uintptr_t)blocks[i] % _Alignof(max_align_t) == 0;
    }
    check(aligned == BLOCKS, "each block is aligned");
    for (int i = 0; i < BLOCKS; i++) {
        free(blocks[i]);
    }
}

// The loader allocates this for each thread, and frees it after the thread has ended.
static _Thread_local _Alignas(ALIGNMENT) volatile char per_thread[PAGE];
static pthread_key_t freed_at_thread_exit;
static atomic_int threads_touched;

static void *touch_thread_storage(UNUSED void *argument) {
    if (per_thread[0] == 0) {
        per_thread[0] = 1;
        pthread_setspecific(freed_at_thread_exit, malloc(KIB));
        threads_touched++;
    }
    return NULL;
}

// The fault shows in the exit status. cloudwu/skynet#731, cloudwu/skynet#1458
//@ repeat 200
CASE(module_with_thread_local_storage_ends_cleanly) {
    require(pthread_key_create(&freed_at_thread_exit, free) == 0, "pthread_key_create");
    touch_thread_storage(NULL);
    pthread_join(start_thread(touch_thread_storage, NULL), NULL);
    check(threads_touched == 2, "a worker and a thread of the module's each have their own");
}
