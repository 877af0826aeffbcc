/* The mock tree's own "core": it only says that it ran. */

#include <stdio.h>
#include <stdlib.h>

#ifndef BUILD_NUMBER
#define BUILD_NUMBER 1
#endif

void skynet_send(void) {}

/* As a fork of skynet might add. */
void fork_feature(void) {}

#ifdef WITH_JEMALLOC
/* The swap knows a jemalloc build by its own malloc. */
void *malloc(size_t size) {
    return aligned_alloc(16, size);
}
#endif

int main(void) {
    printf("mock core, build %d\n", BUILD_NUMBER);
    return 0;
}
