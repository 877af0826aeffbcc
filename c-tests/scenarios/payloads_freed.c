// The core frees a payload on every path on which no receiver keeps it.
//@ needs JEMALLOC
//@ threads 1
#include "malloc_hook.h"
#include "scenario.h"

// Large enough to stand out from whatever else the node allocates meanwhile.
enum { PAYLOAD = 8 << 20 };

static void ignore(UNUSED struct actor *self, UNUSED struct message *message) {}

static struct actor sink = {.label = "sink", .on_message = ignore};
static struct actor deaf = {.label = "deaf"};
static struct actor victim = {.label = "victim"};
static size_t baseline;

static void hand_over(uint32_t to) {
    skynet_send(script.context, 0, to, PTYPE_TAG_DONTCOPY, 0, malloc(PAYLOAD), PAYLOAD);
}

static void trace_payloads(const char *when) {
    trace("payloads %s: %zu", when, (malloc_used_memory() + PAYLOAD / 2 - baseline) / PAYLOAD);
}

void scenario(void) {
    launch(&sink);
    launch(&deaf);
    launch(&victim);
    baseline = malloc_used_memory();

    hand_over(sink.handle);
    trace_payloads("while one is queued");
    settle(&sink);
    trace_payloads("after the callback returned 0");

    hand_over(NOBODY);
    trace_payloads("after a send to an unknown handle");
    skynet_sendname(script.context, 0, ".unknown", PTYPE_TAG_DONTCOPY, 0, malloc(PAYLOAD), PAYLOAD);
    trace_payloads("after a send to an unknown name");

    hand_over(victim.handle);
    hand_over(victim.handle);
    command_on(&script, "KILL", &victim);
    await_message(&script);
    await_message(&script);
    trace_payloads("after two bounces");

    skynet_callback(deaf.context, NULL, NULL);
    hand_over(deaf.handle);
    while (malloc_used_memory() > baseline + PAYLOAD / 2) {
        settle(&script);
    }
    trace_payloads("after a service without a callback");
}
