// Settings, clocks and the two ways in which a workload ends.
#include "bench.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <unistd.h>

// Skips the core's shutdown, which is not measured and can take a second.
static _Noreturn void conclude(const char *word, int status, const char *format, va_list values) {
    flockfile(stdout);
    printf("%s ", word);
    vprintf(format, values);
    putchar('\n');
    fflush(stdout);
    _exit(status);
}

void fail(const char *format, ...) {
    va_list values;
    va_start(values, format);
    conclude("fail", EXIT_FAILURE, format, values);
}

void finish(const char *format, ...) {
    va_list values;
    va_start(values, format);
    conclude("result", EXIT_SUCCESS, format, values);
}

const char *text_setting(struct skynet_context *ctx, const char *key) {
    const char *value = skynet_command(ctx, "GETENV", key);
    REQUIRE(value != NULL, "the config does not set %s", key);
    return value;
}

uint32_t parse_count(const char *key, const char *text) {
    char *end;
    unsigned long long value = strtoull(text, &end, 10);
    REQUIRE(end != text && *end == '\0' && value <= INT32_MAX, "%s = %s is not a count", key, text);
    return (uint32_t)value;
}

uint32_t setting(struct skynet_context *ctx, const char *key) {
    return parse_count(key, text_setting(ctx, key));
}

// Zeroed and resident, so that no page fault is left for the window.
void *allocate(size_t size) {
    void *block = malloc(size);
    REQUIRE(block != NULL, "out of memory");
    explicit_bzero(block, size);
    return block;
}

struct payload payload_make(struct skynet_context *ctx) {
    size_t size = setting(ctx, "payload");
    uint8_t *bytes = size > 0 ? allocate(size) : NULL;
    // A prime period, so that a copy that is off by a power of two differs.
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(1 + i % 251);
    return (struct payload){bytes, size};
}

int64_t clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

void sleep_ns(int64_t duration) {
    struct timespec left = {duration / NS_PER_SECOND, duration % NS_PER_SECOND};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

void spin_ns(clockid_t clock, int64_t duration) {
    int64_t end = clock_ns(clock) + duration;
    while (clock_ns(clock) < end)
        continue;
}

void thread_start(void *(*body)(void *), void *argument) {
    pthread_t thread;
    int error = pthread_create(&thread, NULL, body, argument);
    REQUIRE(error == 0, "cannot start a thread: %s", strerror(error));
}

int set_timeout(struct skynet_context *ctx, uint32_t ticks) {
    char text[sizeof "4294967295"];
    snprintf(text, sizeof text, "%" PRIu32, ticks);
    return atoi(skynet_command(ctx, "TIMEOUT", text));
}
