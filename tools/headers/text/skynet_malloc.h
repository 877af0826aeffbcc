#include <stddef.h>
#include <stdlib.h>

// GENERATED

// As in skynet, so that a module built with this header also loads on skynet's own core.
#define skynet_malloc malloc
#define skynet_calloc calloc
#define skynet_realloc realloc
#define skynet_free free
#define skynet_memalign memalign
#define skynet_aligned_alloc aligned_alloc
#define skynet_posix_memalign posix_memalign

// The C library declares these three only on request.
#if !defined(__cplusplus)
void *memalign(size_t alignment, size_t size);
void *aligned_alloc(size_t alignment, size_t size);
int posix_memalign(void **memptr, size_t alignment, size_t size);
#else
void *memalign(size_t alignment, size_t size) throw();
#endif
