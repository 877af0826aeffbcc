//! `require`, and `skynet.init`, which lets a module put off work that blocks.

use super::{builtin, search};
use crate::ffi::{self, Lua, REGISTRY, upvalue};
use crate::service::Slot;

/// The place of Lua's own searcher for Lua files.
const LUA_SEARCHER: i64 = 2;

pub fn install(lua: Lua) {
    lua.get_global(c"package");
    lua.get(-1, c"searchers");
    lua.push_copy(-2);
    lua.push_closure(find_lua_module, 1);
    lua.raw_set_at(-2, LUA_SEARCHER);
    lua.push_function(explain_missing);
    lua.raw_set_at(-2, lua.raw_len(-2) as i64 + 1);
    lua.pop(2);

    lua.get_global(c"require");
    lua.push_closure(require, 1);
    lua.set_global(c"require");

    lua.push_table(0, 1);
    lua.push_self();
    lua.push_table(0, 0);
    lua.raw_set(-3);
    Slot::InitLists.set(lua);
}

/// Built-in modules come first: a tree's `lualib` on the path would not work without its C parts.
extern "C" fn find_lua_module(lua: Lua) -> i32 {
    let name = lua.check_bytes(1);
    if builtin::load_module(lua, name) {
        return 1;
    }
    lua.push_owned(name.iter().map(|&byte| if byte == b'.' { b'/' } else { byte }).collect::<Vec<_>>());
    let name = lua.string(-1);
    if lua.get(upvalue(1), c"path") != ffi::STRING {
        lua.fail("'package.path' must be a string");
    }
    let path = lua.string(-1);
    if search::load(lua, path, name).is_some() {
        return 2;
    }
    lua.push_owned(search::tried(path, name));
    1
}

extern "C" fn explain_missing(lua: Lua) -> i32 {
    if !builtin::is_tree_module(lua.check_bytes(1)) {
        return 0;
    }
    lua.push_bytes(builtin::USE_A_SWAP.trim_start().as_bytes());
    1
}

/// Lua's own `require` is the upvalue. A module cannot block under it, so coroutines use another.
extern "C" fn require(lua: Lua) -> i32 {
    let name = lua.check_text(1);
    lua.set_top(1);
    lua.get(REGISTRY, c"_LOADED");
    if lua.get(-1, name) != ffi::NIL {
        return 1;
    }
    if lua.can_yield() {
        builtin::push_module(lua, c"skynet.builtin.require");
        lua.push_copy(1);
        Slot::InitLists.push(lua);
        return lua.tail_call(2);
    }
    lua.push_copy(upvalue(1));
    lua.push_copy(1);
    lua.tail_call(1)
}

pub extern "C" fn init(lua: Lua) -> i32 {
    lua.check_type(1, ffi::FUNCTION);
    Slot::InitLists.push(lua);
    lua.push_self();
    if lua.raw_get(-2) != ffi::TABLE {
        lua.fail("skynet.init belongs in the main chunk of a service or a module");
    }
    lua.push_copy(1);
    lua.raw_set_at(-2, lua.raw_len(-2) as i64 + 1);
    0
}

/// Pushes what the main chunk has given to `skynet.init`, or nil the second time.
pub fn take_main_inits(lua: Lua) {
    Slot::InitLists.push(lua);
    lua.raw_get_at(REGISTRY, ffi::MAIN_THREAD_KEY);
    lua.raw_get(-2);
    lua.raw_get_at(REGISTRY, ffi::MAIN_THREAD_KEY);
    lua.push_nil();
    lua.raw_set(-4);
    lua.remove(-2);
}
