// An snlua on cpath. With NEEDS it imports that symbol, as a tree's imports some from its patched Lua.

#include <stddef.h>

#include "skynet.h"

#ifdef NEEDS
extern char NEEDS;
char *needed = &NEEDS;
#endif

int snlua_init(void *instance, struct skynet_context *context, const char *line) {
    (void)instance;
    skynet_error(context, "the snlua on cpath runs %s", line);
    skynet_command(context, "ABORT", NULL);
    return 0;
}

// A bootstrap service in C. It launches its line, if it has one.
int launching_init(void *instance, struct skynet_context *context, const char *line) {
    (void)instance;
    if (*line) {
        skynet_command(context, "LAUNCH", line);
    }
    skynet_command(context, "ABORT", NULL);
    return 0;
}
