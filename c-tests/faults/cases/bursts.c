// Memory goes back after a burst: to the allocator, and with jemalloc to the system as well.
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

enum { AGENTS = 10000, AGENT_BYTES = BURST / AGENTS };

EXPORT void *agent_create(void) {
    return memset(skynet_lalloc(NULL, 0, AGENT_BYTES), 'a', AGENT_BYTES);
}

EXPORT int agent_init(void *instance, struct skynet_context *context, const char *parameter) {
    return plain_init(instance, context, parameter);
}

EXPORT void agent_release(void *instance) {
    skynet_lalloc(instance, AGENT_BYTES, 0);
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
