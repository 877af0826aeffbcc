/* A service that prints the settings named by its arguments, then ends the node. If one of them is
 * "wait", it first waits for its standard input to close. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "skynet.h"

static int on_timer(struct skynet_context *context, void *waits, int type, int session,
                    uint32_t source, const void *payload, size_t size) {
    (void)type, (void)session, (void)source, (void)payload, (void)size;
    while (waits && getchar() != EOF) {
    }
    puts("probe: done");
    fflush(stdout);
    skynet_command(context, "ABORT", NULL);
    return 0;
}

int probe_init(void *instance, struct skynet_context *context, const char *arguments) {
    void *waits = NULL;
    char *keys = strdup(arguments ? arguments : "");
    for (char *key = strtok(keys, " "); key; key = strtok(NULL, " ")) {
        const char *value = skynet_command(context, "GETENV", key);
        printf("probe: %s=%s\n", key, value ? value : "(unset)");
        if (strcmp(key, "wait") == 0) {
            waits = instance;
        }
    }
    free(keys);
    fflush(stdout);
    skynet_callback(context, waits, on_timer);
    skynet_command(context, "TIMEOUT", "1");
    return 0;
}
