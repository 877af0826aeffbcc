// `services` services log numbered lines to the stock logger's file. A thread reads them back.
#include "bench.h"

#include <inttypes.h>

// About what the stock logger manages, so that the run lasts about as long as a window.
#define LINES_PER_WINDOW_MS 400
// Lines that a service logs in one callback; a guess at a busy service.
#define BURST 50
#define POLL_NS NS_PER_MS
#define MARK "numbered line "

static uint32_t writer_count, lines_each;
static FILE *log_file;
// The number of each writer's next line.
static uint32_t *expected;
static int64_t began, block_ns;

CALLBACK(writer) {
    struct actor *actor = self;
    for (uint32_t i = 0; i < BURST && actor->sequence < lines_each; i++)
        skynet_error(ctx, MARK "%" PRIu32 " %" PRIu32, actor->index, actor->sequence++);
    if (actor->sequence < lines_each)
        send_counted(ctx, actor, actor->handle, PTYPE_DATA, 0, NULL, 0);
    return 0;
}

// Waits for the rest of a line that is only partly written.
static void read_line(char *line, size_t capacity) {
    size_t length = 0;
    int64_t waited = 0;
    while (length == 0 || line[length - 1] != '\n') {
        REQUIRE(length + 1 < capacity, "a log line is too long");
        if (fgets(line + length, (int)(capacity - length), log_file) != NULL) {
            length += strlen(line + length);
        } else {
            REQUIRE((waited += POLL_NS) < PATIENCE_NS, "lines are missing from the log");
            clearerr(log_file);
            sleep_ns(POLL_NS);
        }
    }
}

// Waits for the next numbered line and checks its order. Returns what follows its numbers.
static const char *read_numbered_line(void) {
    static char line[256];
    char *numbers;
    do
        read_line(line, sizeof line);
    while ((numbers = strstr(line, MARK)) == NULL);
    unsigned long index = strtoul(numbers + strlen(MARK), &numbers, 10);
    REQUIRE(index < writer_count && strtoul(numbers, &numbers, 10) == expected[index]++,
            "out of order in the log: %s", line);
    return numbers;
}

static void *read_back(void *argument UNUSED) {
    uint64_t total = (uint64_t)writer_count * lines_each;
    for (uint64_t seen = 0; seen < total; seen++)
        read_numbered_line();
    finish("rate=%g", (double)total * NS_PER_SECOND / (double)(clock_ns(CLOCK_MONOTONIC) - began));
}

static void open_log(struct skynet_context *ctx) {
    writer_count = setting(ctx, "services");
    REQUIRE(writer_count > 0, "services must be 1 or more");
    expected = allocate(writer_count * sizeof *expected);
    const char *path = text_setting(ctx, "logger");
    log_file = fopen(path, "r");
    // The logger appends, and an earlier run's lines must not count.
    REQUIRE(log_file != NULL && fseek(log_file, 0, SEEK_END) == 0, "cannot read %s", path);
}

// The logger gives no feedback, so the work is fixed, and the time runs until the last line can be
// read back.
void log_lines_start(struct skynet_context *ctx) {
    open_log(ctx);
    lines_each = 1 + setting(ctx, "window_ms") * LINES_PER_WINDOW_MS / writer_count;
    began = clock_ns(CLOCK_MONOTONIC);
    actors_launch_kicked(ctx, writer_count, writer);
    thread_start(read_back, NULL);
}

CALLBACK(blocking_writer) {
    struct actor *actor = self;
    if (running()) {
        sleep_ns(block_ns);
        for (uint32_t i = 0; i < lines_each; i++) {
            count_one(&actor->sent);
            skynet_error(ctx, MARK "%" PRIu32 " %" PRIu32 " %" PRId64, actor->index,
                         actor->sequence++, clock_ns(CLOCK_MONOTONIC));
        }
        send_counted(ctx, actor, actor->handle, PTYPE_DATA, 0, NULL, 0);
    }
    count_one(&actor->received);
    return 0;
}

static _Noreturn void *time_lines(void *argument) {
    struct actor *reader = argument;
    for (;;) {
        int64_t logged_at = strtoll(read_numbered_line(), NULL, 10);
        record_sample(clock_ns(CLOCK_MONOTONIC) - logged_at);
        count_one(&reader->received);
    }
}

// How long a line takes to reach the file, if each service blocks for `block_us` and then logs
// `lines`, again and again.
void log_delay_start(struct skynet_context *ctx) {
    open_log(ctx);
    lines_each = setting(ctx, "lines");
    block_ns = setting(ctx, "block_us") * NS_PER_US;
    thread_start(time_lines, actor_for_thread(ctx));
    actors_launch_kicked(ctx, writer_count, blocking_writer);
    measure_start(ctx, (struct measurement){.sampled = true});
}
