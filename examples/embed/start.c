// Embeds the core, and lets it run its own threads. docs/c-api.md has the link lines.

#include <stdio.h>

#include "echo.h"
#include "skynet_imp.h"
#include "skynet_server.h"

int main(void) {
    skynet_globalinit();
    skynet_module_insert(&echo_module);

    // With no logger in `module_path`, the built-in one writes to stdout.
    struct skynet_config config = {.thread = 2, .bootstrap = "echo hello from skynet_start"};
    skynet_start(&config);

    skynet_globalexit();
    puts("the node has ended");
    return 0;
}
