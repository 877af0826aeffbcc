// A Lua C module for the scenarios here. It links against nothing: the executable has Lua and the core.

#include <lauxlib.h>
#include <lua.h>
#include <string.h>

#include "malloc_hook.h"
#include "skynet.h"

static int add(lua_State *L) {
    lua_Integer *total = luaL_checkudata(L, 1, "tally");
    *total += luaL_checkinteger(L, 2);
    lua_pushinteger(L, *total);
    return 1;
}

static int new_tally(lua_State *L) {
    lua_Integer *total = lua_newuserdata(L, sizeof *total);
    *total = 0;
    luaL_setmetatable(L, "tally");
    return 1;
}

static int finish_doubled(lua_State *L, int status, lua_KContext context) {
    (void)status, (void)context;
    lua_pushinteger(L, 2 * luaL_checkinteger(L, -1));
    return 1;
}

// Twice the result of a function, which may yield.
static int doubled(lua_State *L) {
    lua_callk(L, 0, 1, 0, finish_doubled);
    return finish_doubled(L, LUA_OK, 0);
}

// Modules written for skynet find their service under this key.
static int address(lua_State *L) {
    lua_getfield(L, LUA_REGISTRYINDEX, "skynet_context");
    luaL_checktype(L, -1, LUA_TLIGHTUSERDATA);
    lua_pushstring(L, skynet_command(lua_touserdata(L, -1), "REG", NULL));
    return 1;
}

static int copy(lua_State *L) {
    size_t size;
    const char *bytes = luaL_checklstring(L, 1, &size);
    lua_pushlightuserdata(L, memcpy(skynet_malloc(size), bytes, size));
    lua_pushinteger(L, (lua_Integer)size);
    return 2;
}

static int allocated(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)malloc_used_memory());
    return 1;
}

int luaopen_tally(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"new", new_tally},       {"add", add},   {"doubled", doubled}, {"address", address},
        {"allocated", allocated}, {"copy", copy}, {NULL, NULL},
    };
    luaL_newlib(L, functions);
    luaL_newmetatable(L, "tally");
    lua_pushvalue(L, -2);
    lua_setfield(L, -2, "__index");
    lua_pop(L, 1);
    return 1;
}
