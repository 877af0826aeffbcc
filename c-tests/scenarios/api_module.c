// skynet_module.h, called directly.
//@ modules full bare
#include "scenario.h"
#include "skynet_module.h"

EXPORT void *full_create(void) {
    return strdup("instance");
}

EXPORT int full_init(void *instance, struct skynet_context *context, const char *argument) {
    trace("init %s with %s", (char *)instance, quoted(argument));
    return context == script.context ? 17 : 0;
}

EXPORT void full_signal(void *instance, int signal) {
    trace("signal %s with %d", (char *)instance, signal);
}

EXPORT void full_release(void *instance) {
    trace("release %s", (char *)instance);
    free(instance);
}

EXPORT int bare_init(void *instance, UNUSED struct skynet_context *context,
                     UNUSED const char *argument) {
    trace("init without a create gets %td", (intptr_t)instance);
    return 0;
}

static void use(const char *name) {
    struct skynet_module *module = skynet_module_query(name);
    trace("%s has library %d create %d init %d release %d signal %d", module->name,
          module->module != NULL, module->create != NULL, module->init != NULL,
          module->release != NULL, module->signal != NULL);
    check(skynet_module_query(name) == module, "a second query finds the same module");
    void *instance = skynet_module_instance_create(module);
    trace("init gave %d", skynet_module_instance_init(module, instance, script.context, "text"));
    skynet_module_instance_signal(module, instance, 3);
    skynet_module_instance_release(module, instance);
}

void scenario(void) {
    use("full");
    use("bare");
    check(skynet_module_query("missing") == NULL, "a missing module is NULL");
}
