//! The bytecode that all services share, and `skynet.codecache`. A file is read and compiled once.

use crate::ffi::{self, Lua};
use crate::service::Service;
use parking_lot::RwLock;
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::sync::Arc;

type Cache = RwLock<BTreeMap<Box<[u8]>, Arc<[u8]>>>;

static FILES: Cache = RwLock::new(BTreeMap::new());
static BUILT_IN: Cache = RwLock::new(BTreeMap::new());

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mode {
    Off,
    /// Uses the cache, but adds nothing.
    Existing,
    #[default]
    On,
}

const MODES: [(&CStr, Mode); 3] = [(c"OFF", Mode::Off), (c"EXIST", Mode::Existing), (c"ON", Mode::On)];

pub fn has(service: &Service, file: &[u8]) -> bool {
    service.cache_mode.get() != Mode::Off && FILES.read().contains_key(file)
}

/// Pushes a file's function, or the error and gives false.
pub fn load_file(lua: Lua, file: &CStr, chunk_mode: Option<&CStr>) -> bool {
    let compile = || lua.load_file(Some(file), chunk_mode);
    match lua.service().cache_mode.get() {
        Mode::Off => compile(),
        Mode::Existing => fetch(lua, &FILES, file).unwrap_or_else(compile),
        Mode::On => fetch(lua, &FILES, file).unwrap_or_else(|| compile() && store(lua, &FILES, file)),
    }
}

pub fn load_built_in(lua: Lua, name: &CStr, source: &str) {
    let compile = || lua.load_bytes(source.as_bytes(), name) && store(lua, &BUILT_IN, name);
    if !fetch(lua, &BUILT_IN, name).unwrap_or_else(compile) {
        lua.raise();
    }
}

fn fetch(lua: Lua, cache: &Cache, name: &CStr) -> Option<bool> {
    let code = cache.read().get(name.to_bytes()).cloned()?;
    Some(lua.load_bytes(&code, name))
}

fn store(lua: Lua, cache: &Cache, name: &CStr) -> bool {
    let code = lua.dump().into();
    cache.write().entry(name.to_bytes().into()).or_insert(code);
    true
}

/// As in skynet, `loadfile` and `dofile` use the cache too.
pub fn install(lua: Lua) {
    lua.push_function(loadfile);
    lua.set_global(c"loadfile");
    lua.push_function(dofile);
    lua.set_global(c"dofile");
}

fn load_argument(lua: Lua, chunk_mode: Option<&CStr>) -> bool {
    match lua.optional_text(1) {
        Some(file) => load_file(lua, file, chunk_mode),
        None => lua.load_file(None, chunk_mode),
    }
}

extern "C" fn loadfile(lua: Lua) -> i32 {
    let has_environment = lua.top() >= 3;
    if !load_argument(lua, lua.optional_text(2)) {
        lua.push_nil();
        lua.insert(-2);
        return 2;
    }
    if has_environment {
        lua.push_copy(3);
        if !lua.set_environment(-2) {
            lua.pop(1);
        }
    }
    1
}

extern "C" fn dofile(lua: Lua) -> i32 {
    if !load_argument(lua, None) {
        lua.raise();
    }
    lua.tail_call(0)
}

pub extern "C" fn open(lua: Lua) -> i32 {
    lua.push_library(&[&[(c"clear", clear), (c"mode", mode), (c"loadfile", loadfile)]])
}

extern "C" fn clear(_: Lua) -> i32 {
    FILES.write().clear();
    0
}

extern "C" fn mode(lua: Lua) -> i32 {
    let current = &lua.service().cache_mode;
    if lua.is_absent(1) {
        MODES.iter().filter(|(_, mode)| *mode == current.get()).for_each(|(name, _)| lua.push_text(name));
        return 1;
    }
    lua.check_type(1, ffi::STRING);
    match MODES.iter().find(|(name, _)| *name == lua.check_text(1)) {
        Some(&(_, mode)) => current.set(mode),
        None => lua.fail("the cache's mode is \"ON\", \"OFF\" or \"EXIST\""),
    }
    0
}
