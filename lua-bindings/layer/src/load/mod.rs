//! Getting code into a service: its script, its modules and what is built in.

pub mod builtin;
pub mod cache;
pub mod require;
mod search;
pub mod tree;

use crate::api;
use crate::ffi::{self, Lua, REGISTRY, mebibytes, setting};
use crate::run::{ending, pool, traceback};
use crate::service::{Service, Slot};

/// Lua's own and ours. A table of this size is not rebuilt again and again as the libraries fill it.
const GLOBALS_EXPECTED: i32 = 40;

/// Runs the script that the current message names, with its arguments.
pub fn boot(service: &Service) {
    let Some(main) = service.main.get() else {
        service.context.log("lua loader error : not enough memory");
        service.context.command(c"EXIT", None);
        return;
    };
    main.push_function(traceback);
    main.push_function(run_script);
    // `skynet.exit` leaves the main chunk by raising.
    if !main.while_running(|| main.try_call(0, 0, 1)) {
        ending::fail_start(main, b"lua loader error : ", main.string(-1));
    }
    main.set_top(0);
    if let Some(limit) = service.wanted_limit.get() {
        service.memory.set_limit(limit);
        service.context.log(format!("Set memory limit to {:.2} M", mebibytes(limit)));
    }
    main.start_collector();
}

extern "C" fn run_script(lua: Lua) -> i32 {
    lua.service().message.with(|message| run_line(lua, message.data.bytes()));
    0
}

fn run_line(lua: Lua, line: &[u8]) {
    let words = words(line);
    let Some(name) = words.clone().next() else { lua.fail("snlua needs the name of a service") };
    tree::note_launch(lua.service(), name);
    let push_words = |skipped| {
        words.clone().skip(skipped).fold(0, |count, word| {
            lua.reserve(2);
            lua.push_bytes(word);
            count + 1
        })
    };

    prepare_state(lua);
    let folder = push_script(lua, name);
    set_paths(lua, name, folder);
    if let Some(preload) = setting(c"preload") {
        if !cache::load_file(lua, preload, None) {
            lua.raise();
        }
        lua.call(push_words(0), 0);
    }
    lua.call(push_words(1), 0);
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    line.split(|byte| matches!(byte, b' ' | b'\t'..=b'\r')).filter(|word| !word.is_empty())
}

fn service_path() -> &'static [u8] {
    setting(c"luaservice").unwrap_or(c"./service/?.lua").to_bytes()
}

fn prepare_state(lua: Lua) {
    lua.push_table(0, GLOBALS_EXPECTED);
    lua.raw_set_at(REGISTRY, ffi::GLOBALS_KEY);
    Slot::reserve_all(lua);
    lua.push_text(c"__pairs");
    Slot::PairsKey.set(lua);
    pool::install(lua);
    lua.push_bool(true);
    lua.set(REGISTRY, c"LUA_NOENV");
    // Where C modules that are written for skynet look for it.
    lua.push_context();
    lua.set(REGISTRY, c"skynet_context");
    lua.open_standard_libraries();
    api::coroutine::install(lua);
    api::protocols::install(lua);
    cache::install(lua);
    require::install(lua);
}

/// Pushes the script's main chunk. Gives the folder part of the pattern that found it.
fn push_script(lua: Lua, name: &[u8]) -> Option<&'static [u8]> {
    if builtin::load_service(lua, name.strip_prefix(builtin::PREFIX).unwrap_or_default()) {
        return None;
    }
    let path = service_path();
    if let Some(pattern) = search::load(lua, path, name) {
        lua.pop(1);
        return memchr::memrchr(b'/', pattern).map(|slash| &pattern[..=slash]);
    }
    if !builtin::load_service(lua, name) {
        let hint = builtin::hint_for_service(name);
        let message = [b"service '", name, b"' not found:\n\t", &search::tried(path, name), hint].concat();
        lua.fail(message);
    }
    None
}

/// A service that has a folder of its own, as with `dir/?/main.lua`, finds modules there first.
fn set_paths(lua: Lua, name: &[u8], folder: Option<&[u8]>) {
    lua.push_bytes(name);
    lua.set_global(c"SERVICE_NAME");
    if let Some(folder) = folder {
        lua.push_owned(search::fill(folder, name));
        lua.set_global(c"SERVICE_PATH");
    }
    if lua.get_global(c"package") == ffi::TABLE {
        let path = setting(c"lua_path").unwrap_or(c"./lualib/?.lua;./lualib/?/init.lua");
        match folder.filter(|folder| folder.contains(&b'?')) {
            Some(own) => {
                let path = [&search::fill(own, name), &b"?.lua;"[..], path.to_bytes()].concat();
                lua.push_owned(path);
            }
            None => lua.push_text(path),
        }
        lua.set(-2, c"path");
        lua.push_text(setting(c"lua_cpath").unwrap_or(c"./luaclib/?.so"));
        lua.set(-2, c"cpath");
    }
    lua.pop(1);
}
