// How the loader searches cpath, and the modules that it cannot start.
//@ modules no_init no_instance lib_found_late
//@ set cpath ;./absent/?.so;;./?.so;./lib_?.so
//@ stderr try open missing
#include <dlfcn.h>

#include "scenario.h"

EXPORT void *no_instance_create(void) {
    trace("create gives NULL");
    return NULL;
}

EXPORT int no_instance_init(UNUSED void *instance, UNUSED struct skynet_context *context,
                            UNUSED const char *argument) {
    check(false, "init is skipped without an instance");
    return 0;
}

EXPORT int found_late_init(UNUSED void *instance, UNUSED struct skynet_context *context,
                           UNUSED const char *argument) {
    return 0;
}

void scenario(void) {
    trace_command(&script, "LAUNCH", "missing argument");
    trace_command(&script, "LAUNCH", "no_instance");
    trace_logs();
    check(command(&script, "LAUNCH", "found_late") != NULL, "the last template is tried");
    check(dlsym(RTLD_DEFAULT, "found_late_init") != NULL, "a module's symbols are global");
    trace_command(&script, "LAUNCH", "no_init");
}
