// A library whose loading never ends, so `dlopen` keeps the loader's lock.
#include <stdio.h>
#include <unistd.h>

__attribute__((constructor)) static void load(void) {
    dprintf(STDOUT_FILENO, "loading\n");
    for (;;) {
        pause();
    }
}
