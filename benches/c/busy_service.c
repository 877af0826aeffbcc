// One service is always busy, in callbacks of `work_us`. Reports the processor time of the rest of
// the node: all but what the service's worker spends in and between those callbacks.
#include "bench.h"

#include <pthread.h>

static int64_t work_ns, own_ns;

CALLBACK(busy_service) {
    // The worker of the last callback, and its clock when that ended.
    static pthread_t worker;
    static int64_t worker_ns;
    struct actor *actor = self;
    if (type == PTYPE_KICK || !pthread_equal(worker, pthread_self())) {
        worker = pthread_self();
        worker_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    }
    spin_ns(CLOCK_MONOTONIC, work_ns);
    int64_t now = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (in_window())
        own_ns += now - worker_ns;
    worker_ns = now;
    if (running())
        send_counted(ctx, actor, actor->handle, PTYPE_DATA, 0, NULL, 0);
    count_one(&actor->received);
    return 0;
}

static void report(struct window window) {
    double own_seconds = (double)own_ns / NS_PER_SECOND;
    finish("overhead=%g", (window.processor_seconds - own_seconds) / window.seconds);
}

void busy_service_start(struct skynet_context *ctx) {
    work_ns = setting(ctx, "work_us") * NS_PER_US;
    actors_launch_kicked(ctx, 1, busy_service);
    measure_start(ctx, (struct measurement){.report = report});
}
