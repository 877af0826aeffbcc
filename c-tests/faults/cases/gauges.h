// What the process is using.
#ifndef GAUGES_H
#define GAUGES_H

#include <dirent.h>
#include <malloc.h>
#include <sys/resource.h>
#include <time.h>

#include "faults.h"
#include "malloc_hook.h"

// A figure of /proc/self/status, such as "VmRSS:", in bytes.
static inline long status_bytes(const char *label) {
    char line[256];
    long kibibytes = -1;
    FILE *status = fopen("/proc/self/status", "re");
    require(status != NULL, "opening /proc/self/status");
    while (fgets(line, sizeof line, status)) {
        if (strncmp(line, label, strlen(label)) == 0) {
            kibibytes = atol(line + strlen(label));
        }
    }
    fclose(status);
    require(kibibytes >= 0, "finding a figure in /proc/self/status");
    return kibibytes * KIB;
}

// Bytes in live malloc blocks. The core counts them only with jemalloc.
static inline long heap_bytes(void) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations" // mallinfo2 needs glibc 2.33
    struct mallinfo glibc = mallinfo();
#pragma GCC diagnostic pop
    long counted = malloc_used_memory();
    return counted > 0 ? counted : (long)glibc.uordblks + glibc.hblkhd;
}

static inline int open_sockets(void) {
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    require(folder != NULL, "opening /proc/self/fd");
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        struct stat status;
        count += fstatat(dirfd(folder), entry->d_name, &status, 0) == 0 && S_ISSOCK(status.st_mode);
    }
    closedir(folder);
    return count;
}

// Sets a soft limit, and returns what it was.
static inline rlim_t set_limit(int resource, rlim_t value) {
    struct rlimit limit;
    getrlimit(resource, &limit);
    if (value > limit.rlim_max) {
        skip_case("a hard resource limit is too low");
    }
    require(setrlimit(resource, &(struct rlimit){value, limit.rlim_max}) == 0, "setrlimit");
    return limit.rlim_cur;
}

// It counts processor time, so a loaded machine can hide a spin but cannot invent one.
static inline void check_nothing_spins(void) {
    enum { WATCHED_MICROSECONDS = 500000, MOST_BUSY = WATCHED_MICROSECONDS / 5 };
    clock_t before = clock();
    usleep(WATCHED_MICROSECONDS);
    check(clock() - before < MOST_BUSY, "no thread spins");
}

#endif
