// A module that is compiled in, with no file behind it.
//@ needs MODULE_INSERT
#include "scenario.h"
#include "skynet_module.h"

static int greet(UNUSED void *instance, UNUSED struct skynet_context *context, const char *text) {
    trace("init gets %s", quoted(text));
    return 0;
}

void scenario(void) {
    struct skynet_module module = {.name = "built_in", .init = greet};
    skynet_module_insert(&module);
    memset(&module, 0, sizeof module); // the core keeps a copy
    check(skynet_module_query("built_in")->init == greet, "a query finds it");
    check(command(&script, "LAUNCH", "built_in hello") != NULL, "it launches");
}
