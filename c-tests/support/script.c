// Runs the scenario as a coroutine on whichever worker dispatches the script, as Lua services do.
#include "script.h"

#include <ucontext.h>

#include "scenario.h"

enum {
    STACK_SIZE = 1 << 20,
    // Valgrind takes a jump of the stack pointer for a switch of stacks only beyond 2 MB.
    STACK_MARGIN = 4 << 20,
    POLL_MICROSECONDS = 500,
};

static char stack_area[STACK_MARGIN + STACK_SIZE + STACK_MARGIN];
static ucontext_t in_callback, in_scenario;
static enum { NOT_STARTED, RUNNING, FINISHED } progress;

static void run_scenario(void) {
    if (logger.handle != 0) {
        forget_mail(&logger); // releases differ in whether the logger sees its own launch
    }
    scenario();
    progress = FINISHED;
    skynet_command(script.context, "ABORT", NULL);
}

void resume_script(void) {
    if (progress == NOT_STARTED) {
        progress = RUNNING;
        getcontext(&in_scenario);
        in_scenario.uc_stack.ss_sp = stack_area + STACK_MARGIN;
        in_scenario.uc_stack.ss_size = STACK_SIZE;
        in_scenario.uc_link = &in_callback;
        makecontext(&in_scenario, run_scenario, 0);
    }
    if (progress == RUNNING) {
        swapcontext(&in_callback, &in_scenario);
    }
}

void wake_script(void) {
    if (script.handle != 0) {
        skynet_send(NULL, script.handle, script.handle, TYPE_WAKE, 0, NULL, 0);
    }
}

void count_up(atomic_int *counter) {
    ++*counter;
    wake_script();
}

void await_count(atomic_int *counter, int target) {
    while (*counter < target) {
        swapcontext(&in_scenario, &in_callback);
    }
}

void block_until(atomic_int *counter, int target) {
    while (*counter < target) {
        usleep(POLL_MICROSECONDS);
    }
}

void settle(struct actor *actor) {
    int answered = actor->pings_answered;
    int result = skynet_send(script.context, 0, actor->handle, TYPE_PING, 0, NULL, 0);
    require(result == 0, "settling a live actor");
    await_count(&actor->pings_answered, answered + 1);
}
