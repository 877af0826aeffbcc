/* A way out of a step of the crash report, because Rust cannot call sigsetjmp. */
#include <setjmp.h>
#include <stddef.h>

#define HIDDEN __attribute__((visibility("hidden")))

/* Only the thread that reports comes here. */
static sigjmp_buf *volatile way_out;

/* Returns when `step` has, or when it is abandoned. */
HIDDEN void skynet_crash_attempt(void (*step)(void *), void *argument) {
    sigjmp_buf here;
    if (sigsetjmp(here, 1) == 0) {
        way_out = &here;
        step(argument);
    }
    way_out = NULL;
}

/* For a signal handler. Returns only if no step is running. */
HIDDEN void skynet_crash_abandon(void) {
    if (way_out != NULL) {
        siglongjmp(*way_out, 1);
    }
}
