// Calls whose form changed between releases. Each form must compile.

#include "malloc_hook.h"
#include "skynet_handle.h"
#include "skynet_server.h"

void dump(const char *options) {
    memory_info_dump();
    memory_info_dump(NULL);
    memory_info_dump(options);
}

#ifdef SKYNET_API_MASTER
uint32_t launch(void) {
    skynet_handle_init(0, 8);
    return skynet_context_new("logger", NULL);
}
#else
struct skynet_context *launch(void) {
    skynet_handle_init(0);
    return skynet_context_new("logger", NULL);
}
#endif
