// A service that does what the lines on stdin say, and answers on stdout.
// puppets.py is the other end.
//
// A line is `HANDLE SESSION VERB ARGUMENTS`. It reaches the service as a message from NOBODY.
#include "../faults/cases/faults.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <semaphore.h>
#include <sys/resource.h>
#include <time.h>

#include "skynet_server.h"

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND (1000 * NS_PER_MS)

enum { TYPE_FILLER = 32, TYPE_BALL, LONGEST_LINE = 4096 };

struct timer {
    int session;
    int index;
    int64_t set_at;
    struct timer *next;
};

struct puppet {
    struct skynet_context *context;
    uint32_t handle;
    // Stops by itself, for a node that has no stdin.
    bool polite;
    struct timer *timers;
    int timers_set;
    size_t received;
    void *hoard;
};

// Each `release` on stdin lets one stuck callback go on.
static sem_t releases;

// To stdout, or to the descriptor `answers`. One write, so that a line never mixes with the logger's.
#define SAY(format, ...) dprintf(number_setting("answers") ?: STDOUT_FILENO, format "\n", __VA_ARGS__)

static int64_t clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

// Takes the next word off `*words` as a number. A handle is written as 0x...
static long number(char **words) {
    return strtol(strsep(words, " "), NULL, 0);
}

static void *read_orders(UNUSED void *nothing) {
    char line[LONGEST_LINE];
    while (fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "\n")] = '\0';
        if (strcmp(line, "release") == 0) {
            sem_post(&releases);
            continue;
        }
        char *words = line;
        uint32_t handle = number(&words);
        int session = number(&words);
        skynet_send(NULL, NOBODY, handle, PTYPE_TEXT, session, words, strlen(words) + 1);
    }
    return NULL;
}

// ---- Crashes

static void *crash_by_segv(UNUSED void *nothing) {
    int *volatile nowhere = (int *)0x10;
    *nowhere = 1;
    return NULL;
}

static void crash_by_abort(void) {
    // Through a pointer, or the call would end the function and return into the next one.
    void (*volatile end)(void) = abort;
    end();
}

static int crash_by_overflow(int depth) {
    volatile char frame[1024] = {1};
    return depth < 0 ? 0 : crash_by_overflow(depth + 1) + frame[0];
}

// Spoils the link of a freed block, of the size that a mailbox takes next while it holds its lock.
static void crash_by_heap(void) {
    enum { MAILBOX_CHUNK = 128 };
    void *volatile *block = skynet_lalloc(NULL, 0, MAILBOX_CHUNK);
    skynet_lalloc((void *)block, MAILBOX_CHUNK, 0);
    *block = (void *)0x10;
    skynet_lalloc(NULL, 0, MAILBOX_CHUNK);
    for (;;) {
        skynet_error(NULL, "more");
    }
}

static void crash_by_call(void) {
    void (*volatile nowhere)(void) = (void (*)(void))0x10;
    nowhere();
}

static void use_up(int resource, rlim_t limit) {
    require(setrlimit(resource, &(struct rlimit){limit, limit}) == 0, "lowering a limit");
}

static void *load_slow_library(UNUSED void *nothing) {
    return dlopen("./slow_library.so", RTLD_NOW);
}

static void crash(const char *how) {
    if (strcmp(how, "abort") == 0) {
        crash_by_abort();
    } else if (strcmp(how, "overflow") == 0) {
        crash_by_overflow(0);
    } else if (strcmp(how, "heap") == 0) {
        crash_by_heap();
    } else if (strcmp(how, "call") == 0) {
        crash_by_call();
    } else if (strcmp(how, "thread") == 0) {
        pthread_join(start_thread(crash_by_segv, NULL), NULL);
    } else if (strcmp(how, "without-descriptors") == 0) {
        use_up(RLIMIT_NOFILE, 100);
        while (open("/dev/null", O_RDONLY) >= 0) {
        }
    } else if (strcmp(how, "without-memory") == 0) {
        use_up(RLIMIT_AS, 0);
    } else if (strcmp(how, "during-dlopen") == 0) {
        start_thread(load_slow_library, NULL);
        sem_wait(&releases);
    }
    crash_by_segv(NULL);
}

// ---- Orders

static void set_timer(struct puppet *self, const char *delay) {
    struct timer *timer = malloc(sizeof *timer);
    *timer = (struct timer){
        .index = self->timers_set++, .set_at = clock_ns(CLOCK_MONOTONIC), .next = self->timers};
    timer->session = atoi(skynet_command(self->context, "TIMEOUT", delay));
    self->timers = timer;
}

static void log_lines(struct puppet *self, int count) {
    for (int line = 0; line < count; line++) {
        skynet_error(self->context, "line %d", line);
    }
}

static void get_stuck(const char *how, int session) {
    SAY("stuck %d", session);
    int (*wait)(sem_t *) = strcmp(how, "computing") == 0 ? sem_trywait : sem_wait;
    while (wait(&releases) != 0) {
    }
}

static void block_for_ever(void) {
    get_stuck("blocked", 0);
}

#define VERB(name) (strcmp(verb, name) == 0)

static void obey(struct puppet *self, int session, char *words) {
    struct skynet_context *context = self->context;
    const char *verb = strsep(&words, " "), *result = "";
    if (VERB("command")) {
        const char *name = strsep(&words, " ");
        result = skynet_command(context, name, words);
    } else if (VERB("timers")) {
        while (words) {
            set_timer(self, strsep(&words, " "));
        }
    } else if (VERB("now")) {
        SAY("done %d %" PRIu64, session, skynet_now());
        return;
    } else if (VERB("log")) {
        log_lines(self, number(&words));
    } else if (VERB("crash")) {
        log_lines(self, number(&words));
        crash(words);
    } else if (VERB("exit")) {
        log_lines(self, number(&words));
        exit(number(&words));
    } else if (VERB("block-exit")) {
        atexit(block_for_ever);
    } else if (VERB("stick")) {
        get_stuck(words, session);
    } else if (VERB("burn")) {
        int64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + number(&words) * NS_PER_MS;
        while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end) {
        }
    } else if (VERB("hoard")) {
        free(self->hoard);
        self->hoard = filled('h', number(&words));
    } else if (VERB("launch")) {
        for (long left = number(&words); left > 0 && result; left--) {
            result = skynet_command(context, "LAUNCH", words);
        }
    } else if (VERB("send")) {
        uint32_t to = number(&words);
        for (long left = number(&words); left > 0; left--) {
            skynet_send(context, 0, to, TYPE_FILLER, 0, NULL, 0);
        }
    } else if (VERB("rally")) {
        uint32_t to = number(&words);
        skynet_send(context, 0, to, TYPE_BALL, number(&words), NULL, 0);
    } else if (VERB("listen")) {
        skynet_socket_start(context, skynet_socket_listen(context, LOOPBACK, number(&words), 8));
    } else if (VERB("write")) {
        int id = number(&words), size = number(&words);
        skynet_socket_send(context, id, filled('w', size), size);
    } else if (VERB("close")) {
        skynet_socket_close(context, number(&words));
    } else {
        require(VERB("ping"), "understanding the order");
    }
    SAY("done %d %s", session, result ? result : "NULL");
}

// ---- Events

static void on_timer(struct puppet *self, int session) {
    if (self->polite) {
        skynet_error(self->context, "saved");
        skynet_command(self->context, "EXIT", NULL);
    }
    for (struct timer *timer = self->timers; timer; timer = timer->next) {
        if (timer->session == session) {
            SAY("timer %d after %" PRId64 " ns at %" PRIu64, timer->index,
                clock_ns(CLOCK_MONOTONIC) - timer->set_at, skynet_now());
        }
    }
}

static void on_socket(struct puppet *self, const struct skynet_socket_message *event) {
    if (event->type == SKYNET_SOCKET_TYPE_ACCEPT) {
        skynet_socket_start(self->context, event->ud);
        SAY("accepted %d", event->ud);
    } else if (event->type == SKYNET_SOCKET_TYPE_DATA) {
        free(event->buffer);
        SAY("received %zu", self->received += event->ud);
    }
}

static int on_message(struct skynet_context *context, void *instance, int type, int session,
                      uint32_t source, const void *data, size_t size) {
    struct puppet *self = instance;
    if (type == PTYPE_TEXT) {
        obey(self, session, (char *)data);
    } else if (type == PTYPE_RESPONSE) {
        on_timer(self, session);
    } else if (type == PTYPE_SOCKET) {
        on_socket(self, data);
    } else if (type == PTYPE_SYSTEM) {
        SAY("system :%08x '%.*s'", self->handle, (int)size, (const char *)data);
        if (self->polite) {
            skynet_command(context, "TIMEOUT", "20");
        }
    } else if (type == TYPE_BALL && session > 1) {
        skynet_send(context, 0, source, TYPE_BALL, session - 1, NULL, 0);
    } else if (type == TYPE_BALL) {
        SAY("rally over at :%08x", self->handle);
    }
    return 0;
}

// The first puppet is launched as `puppet first` or `puppet polite`.
EXPORT int puppet_init(UNUSED void *instance, struct skynet_context *context, const char *role) {
    struct puppet *self = calloc(1, sizeof *self);
    self->context = context;
    self->handle = skynet_context_handle(context);
    skynet_callback(context, self, on_message);
    if (role && strcmp(role, "first") == 0) {
        sem_init(&releases, 0, 0);
        start_thread(read_orders, NULL);
        SAY("ready :%08x as process %d", self->handle, getpid());
    } else if (role && strcmp(role, "polite") == 0) {
        self->polite = true;
        skynet_command(context, "ONSTOP", NULL);
    } else if (role && strcmp(role, "crash") == 0) {
        crash("segv");
    } else if (role && strcmp(role, "stuck-in-init") == 0) {
        get_stuck("blocked", 0);
    }
    return 0;
}

// The core shows the script of a module by this name.
EXPORT int snlua_init(void *instance, struct skynet_context *context, const char *script) {
    return puppet_init(instance, context, script);
}

// Its `_release` never returns.
EXPORT int clinger_init(void *instance, struct skynet_context *context, const char *role) {
    return puppet_init(instance, context, role);
}

EXPORT void clinger_release(UNUSED void *instance) {
    block_for_ever();
}
