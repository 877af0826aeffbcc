// The resident memory that each of `services` idle services adds. They have no state of their own.
// All are launched and then all are called, which shows that they are alive at the same time.
#include "bench.h"

#include <unistd.h>

// Small enough that the logger's and the caller's mailboxes add nothing to the figure.
#define BATCH 500

static struct actor no_state;
static uint32_t *handles;
static uint32_t service_count, launched, called, answered;
static double resident_before;

static double resident_bytes(void) {
    FILE *statm = fopen("/proc/self/statm", "r");
    double pages;
    REQUIRE(statm != NULL && fscanf(statm, "%*f %lf", &pages) == 1, "cannot read /proc/self/statm");
    fclose(statm);
    return pages * (double)sysconf(_SC_PAGESIZE);
}

CALLBACK(answerer) {
    skynet_send(ctx, 0, source, PTYPE_DATA, session, NULL, 0);
    return 0;
}

// Goes on when the logger has taken the batch's LAUNCH lines.
static void launch_batch(struct skynet_context *ctx) {
    for (uint32_t i = 0; i < BATCH && launched < service_count; i++)
        handles[launched++] = service_launch(ctx, answerer, &no_state);
    REQUIRE(skynet_sendname(ctx, 0, ".logger", PTYPE_KICK, 0, NULL, 0) >= 0, "there is no logger");
}

static void call_batch(struct skynet_context *ctx) {
    for (uint32_t i = 0; i < BATCH && called < service_count; i++, called++)
        REQUIRE(skynet_send(ctx, 0, handles[called], PTYPE_DATA, (int)called, NULL, 0) >= 0,
                "a service is gone");
}

CALLBACK(caller) {
    if (type == PTYPE_DATA) {
        REQUIRE((uint32_t)session < called && handles[session] == source,
                "a wrong or second answer came");
        handles[session] = 0;
        answered++;
    }
    if (launched < service_count)
        launch_batch(ctx);
    else if (answered == service_count)
        finish("bytes=%g answered=%u", (resident_bytes() - resident_before) / service_count,
               answered);
    else if (answered == called)
        call_batch(ctx);
    return 0;
}

void footprint_start(struct skynet_context *ctx) {
    service_count = setting(ctx, "services");
    handles = allocate(service_count * sizeof *handles);
    resident_before = resident_bytes();
    skynet_callback(ctx, NULL, caller);
    launch_batch(ctx);
}
