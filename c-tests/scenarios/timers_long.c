// A timer beyond 256 ticks, where a timing wheel has to move it to a finer level.
//@ slow
#include "scenario.h"
#include "skynet_timer.h"

void scenario(void) {
    const int delays[] = {255, 256, 257, 270};
    uint64_t start = skynet_now();
    for (int i = 0; i < COUNT_OF(delays); i++) {
        skynet_timeout(script.handle, delays[i], delays[i]);
    }
    for (int i = 0; i < COUNT_OF(delays); i++) {
        int delay = await_message(&script)->session;
        trace("%d ticks: %s", delay, skynet_now() >= start + delay ? "not early" : "early");
    }
}
