/* The `skynet` executable's main: evaluates a Lua config and runs a node with it.
 *
 * It builds against Lua 5.3, 5.4 and 5.5, stock or with skynet's patches. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>

#include "libskynet.h"
#include "skynet_env.h"

#ifndef SKYNET_DIALECT
#define SKYNET_DIALECT 0
#endif

#ifdef SKYNET_LUA_LAYER
/* skynet_run with the stand-alone executable's own snlua, in lua-bindings/layer. A swap keeps its tree's. */
int lua_layer_run(const char *config_name);
#endif

static const unsigned char config_reader[] = {
#include "config_lua.inc"
};

/* Skynet's Lua has process-wide state that the host sets up. Each generation has some of these
 * functions and stock Lua has none, so they are weak. */
void luaS_initshr(void) __attribute__((weak));
void luaS_initssm(void) __attribute__((weak));
void luaL_initcodecache(void) __attribute__((weak));

static void prepare_patched_lua(void) {
    if (luaS_initshr) {
        luaS_initshr();
    }
    if (luaS_initssm) {
        luaS_initssm();
    }
    if (luaL_initcodecache) {
        luaL_initcodecache();
    }
}

/* Takes the config's path and copies its settings into the core's env table. */
static int read_config(lua_State *L) {
    luaL_openlibs(L);
    if (luaL_loadbufferx(L, (const char *)config_reader, sizeof config_reader, "=config.lua", "t")) {
        return lua_error(L);
    }
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        skynet_setenv(lua_tostring(L, -2), lua_tostring(L, -1));
    }
    return 0;
}

/* skynet-swap runs this to see that the executable loads and that Lua's headers fit its library. */
static int print_version(lua_State *L) {
    luaL_checkversion(L);
    printf("libskynet, dialect %d, %s\n", (int)(SKYNET_DIALECT), LUA_RELEASE);
    return 0;
}

/* Calls `function(argument)` in a Lua state of its own. Returns an exit status. */
static int call_in_lua(lua_CFunction function, const char *argument) {
    lua_State *L = luaL_newstate();
    if (L == NULL) {
        fputs("skynet: no memory for a Lua state\n", stderr);
        return EXIT_FAILURE;
    }
    lua_pushcfunction(L, function);
    lua_pushstring(L, argument);
    int failed = lua_pcall(L, 1, 0, 0);
    if (failed) {
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
    }
    lua_close(L);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char *argv[]) {
    if (argc < 2) {
        fputs("Need a config file.\nusage: skynet CONFIG\n       skynet --version\n", stderr);
        return EXIT_FAILURE;
    }
    skynet_set_dialect(SKYNET_DIALECT);
    prepare_patched_lua();
    if (strcmp(argv[1], "--version") == 0) {
        return call_in_lua(print_version, NULL);
    }
    if (call_in_lua(read_config, argv[1]) != EXIT_SUCCESS) {
        return EXIT_FAILURE;
    }
    skynet_own_process();
#ifdef SKYNET_LUA_LAYER
    return lua_layer_run(argv[1]);
#else
    return skynet_run(argv[1]);
#endif
}
