/* The smallest program that embeds the core. Each argument is a setting, KEY=VALUE. */

#include <string.h>

#include "libskynet.h"
#include "skynet_env.h"

int main(int argc, char *argv[]) {
    for (int i = 1; i < argc; i++) {
        char *equals = strchr(argv[i], '=');
        *equals = '\0';
        skynet_setenv(argv[i], equals + 1);
    }
    return skynet_run("the command line");
}
