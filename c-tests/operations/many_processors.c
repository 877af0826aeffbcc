// Preloaded, it makes the machine seem to have 64 processors.
#include <sched.h>

__attribute__((visibility("default"))) int sched_getaffinity(pid_t pid, size_t size,
                                                             cpu_set_t *mask) {
    (void)pid;
    CPU_ZERO_S(size, mask);
    for (int processor = 0; processor < 64; processor++) {
        CPU_SET_S(processor, size, mask);
    }
    return 0;
}
