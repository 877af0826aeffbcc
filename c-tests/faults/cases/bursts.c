// Memory goes back after a burst: to the allocator, and with jemalloc to the system as well.
#include <fcntl.h>
#include <sys/mman.h>

#include "gauges.h"
#include "streams.h"

enum { BURST = 100 * MIB, SLACK = 20 * MIB };

static long heap_before, resident_before;

static void note_baseline(void) {
    logger.on_message = ignore;
    heap_before = heap_bytes();
    resident_before = status_bytes("VmRSS:");
}

static void check_burst_shows(void) {
    check(status_bytes("VmRSS:") > resident_before + 2 * SLACK, "the burst takes memory");
}

static void check_memory_goes_back(void) {
    CHECK_EVENTUALLY(heap_bytes() < heap_before + SLACK, "the heap shrinks");
#if JEMALLOC
    CHECK_EVENTUALLY(status_bytes("VmRSS:") < resident_before + SLACK, "resident memory shrinks");
#endif
}

static int messages_in_order;

static void count_in_order(UNUSED struct actor *self, struct message *message) {
    messages_in_order += message->session == messages_in_order;
}

// That the mailbox has no limit is kept on purpose. cloudwu/skynet#21, cloudwu/skynet#69
//@ native
//@ slow
CASE(mailbox_takes_5m_messages_and_gives_the_memory_back) {
    enum { MESSAGES = 5000000 };
    static struct actor reader = {.label = "reader", .on_message = count_in_order};
    launch(&reader);
    stall(&reader);
    note_baseline();
    for (int i = 0; i < MESSAGES; i++) {
        skynet_send(script.context, 0, reader.handle, PTYPE_TEXT, i, NULL, 0);
    }
    check_burst_shows();
    end_stall();
    settle(&reader);
    check(messages_in_order == MESSAGES, "every message arrives in order");
    check_memory_goes_back();
}

//@ native
//@ slow
CASE(unread_socket_data_gives_the_memory_back) {
    static struct actor reader = {.label = "reader", .on_message = drop_data};
    struct link link = link_owned_by(&reader);
    stall(&reader);
    note_baseline();
    peer_write_pattern(link.peer, BURST);
    check_burst_shows();
    end_stall();
    check_memory_goes_back();
}

//@ native
//@ slow
CASE(unsent_socket_data_gives_the_memory_back) {
    enum { PIECE = 256 };
    struct link link = open_link();
    note_baseline();
    for (size_t offset = 0; offset < BURST; offset += PIECE) {
        write_pattern(link.id, offset, PIECE);
    }
    check_burst_shows();
    check(peer_reads_pattern(link.peer, BURST), "every byte arrives");
    check_memory_goes_back();
}

enum { AGENTS = 10000, OBJECT_BYTES = 640, OBJECTS = BURST / AGENTS / OBJECT_BYTES };

// A list of blocks, as in a Lua state.
static void *make_objects(int count) {
    void *list = NULL;
    while (count-- > 0) {
        void **object = skynet_lalloc(NULL, 0, OBJECT_BYTES);
        *object = list;
        list = object;
    }
    return list;
}

static void free_objects(void *list) {
    while (list != NULL) {
        void *rest = *(void **)list;
        skynet_lalloc(list, OBJECT_BYTES, 0);
        list = rest;
    }
}

EXPORT void *agent_create(void) {
    return make_objects(OBJECTS);
}

EXPORT int agent_init(void *instance, struct skynet_context *context, const char *parameter) {
    return plain_init(instance, context, parameter);
}

EXPORT void agent_release(void *instance) {
    free_objects(instance);
}

#if JEMALLOC
static long huge_bytes(void) {
    char line[200];
    long kibibytes = 0;
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    while (fgets(line, sizeof line, file) && sscanf(line, "AnonHugePages: %ld", &kibibytes) != 1) {
    }
    fclose(file);
    return kibibytes * KIB;
}

static bool system_gives_huge_pages(void) {
    enum { HUGE_PAGE = 2 * MIB, COLLAPSE = 25 };
    char setting[100] = "";
    int fd = open("/sys/kernel/mm/transparent_hugepage/enabled", O_RDONLY);
    return read(fd, setting, sizeof setting - 1) > 0 && strstr(setting, "[madvise]") != NULL &&
           madvise(memset(aligned_alloc(HUGE_PAGE, HUGE_PAGE), 1, HUGE_PAGE), HUGE_PAGE,
                   COLLAPSE) == 0;
}
#endif

//@ native
//@ slow
CASE(lua_objects_go_on_huge_pages_and_still_give_the_memory_back) {
#if JEMALLOC
    if (!system_gives_huge_pages()) {
        skip_case("this system does not collapse pages on request");
    }
    note_baseline();
    void *list = make_objects(BURST / OBJECT_BYTES);
    CHECK_EVENTUALLY(huge_bytes() > BURST / 4, "they are on huge pages");
    free_objects(list);
    check_memory_goes_back();
#else
    skip_case("it needs jemalloc");
#endif
}

// cloudwu/skynet#666, cloudwu/skynet#889
//@ native
//@ slow
CASE(dead_agents_give_the_memory_back) {
    static uint32_t agents[AGENTS];
    note_baseline();
    for (int i = 0; i < AGENTS; i++) {
        agents[i] = launch_module(&script, "agent");
    }
    check_burst_shows();
    for (int i = 0; i < AGENTS; i++) {
        command(&script, "KILL", ":%x", agents[i]);
    }
    check_memory_goes_back();
}
