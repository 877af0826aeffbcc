//! The modules and services that are built in, and what to say of the rest of skynet.

use super::cache;
use crate::ffi::{Function, Lua, REGISTRY};
use crate::{api, socket};
use std::ffi::CStr;

/// In front of a service's name, it asks for the built-in one whatever `luaservice` holds.
pub const PREFIX: &[u8] = b"builtin:";

pub const USE_A_SWAP: &str = "\n\tthat part of skynet is not built in; to use it, put this core into a \
    skynet tree with skynet-swap (docs/swap.md)";

/// A file under `lua/`, with the name that tracebacks show.
macro_rules! embedded {
    ($file:literal) => {
        Code::Lua(
            const {
                match CStr::from_bytes_with_nul(concat!("=[built in] ", $file, "\0").as_bytes()) {
                    Ok(name) => name,
                    Err(_) => panic!("a file's name has no zero byte"),
                }
            },
            include_str!(concat!("../../lua/", $file)),
        )
    };
}

#[derive(Clone, Copy)]
enum Code {
    Native(Function),
    Lua(&'static CStr, &'static str),
}

const MODULES: &[(&str, Code)] = &[
    ("skynet", Code::Native(api::open)),
    ("skynet.manager", Code::Native(api::manager::open)),
    ("skynet.core", Code::Native(api::open_core)),
    ("skynet.codecache", Code::Native(cache::open)),
    ("skynet.socketdriver", Code::Native(socket::open_driver)),
    ("skynet.socket", embedded!("skynet/socket.lua")),
    ("skynet.queue", embedded!("skynet/queue.lua")),
    ("skynet.coroutine", embedded!("skynet/coroutine.lua")),
    ("skynet.debug", embedded!("skynet/debug.lua")),
    ("skynet.builtin.extras", embedded!("skynet/extras.lua")),
    ("skynet.builtin.request", embedded!("skynet/request.lua")),
    ("skynet.builtin.require", embedded!("skynet/require.lua")),
    ("skynet.builtin.streams", Code::Native(socket::open_streams)),
    ("skynet.builtin.tasks", Code::Native(api::inspect::open)),
];

const SERVICES: &[(&str, Code)] = &[
    ("bootstrap", embedded!("service/bootstrap.lua")),
    ("launcher", embedded!("service/launcher.lua")),
    ("service_mgr", embedded!("service/unique.lua")),
];

/// The first parts of the names of a tree's modules.
const TREE_MODULES: &str = "skynet snax http sproto sprotoloader sprotoparser bson md5 lpeg client ltls";
const TREE_SERVICES: &str = "clusteragent clusterd clusterproxy clustersender cdummy cmaster cmemory console \
    cslave datacenterd dbg debug_agent debug_console gate multicastd service_cell service_provider \
    sharedatad snaxd";

fn load(lua: Lua, table: &[(&str, Code)], name: &[u8]) -> bool {
    match table.iter().find(|(known, _)| known.as_bytes() == name) {
        Some(&(_, Code::Native(open))) => lua.push_function(open),
        Some(&(_, Code::Lua(chunk_name, source))) => cache::load_built_in(lua, chunk_name, source),
        None => return false,
    }
    true
}

/// Pushes the module's opener, if there is one.
pub fn load_module(lua: Lua, name: &[u8]) -> bool {
    load(lua, MODULES, name)
}

/// Pushes the service's main chunk, if there is one.
pub fn load_service(lua: Lua, name: &[u8]) -> bool {
    load(lua, SERVICES, name)
}

/// Pushes a built-in module, whatever Lua code has done to `require`.
pub fn push_module(lua: Lua, name: &CStr) {
    lua.push_subtable(REGISTRY, c"_LOADED");
    lua.get(-1, name);
    if !lua.is_truthy(-1) && load_module(lua, name.to_bytes()) {
        lua.call(0, 1);
        lua.replace(-2);
        lua.push_copy(-1);
        lua.set(-3, name);
    }
    lua.remove(-2);
}

fn is_listed(list: &str, name: &[u8]) -> bool {
    list.split(' ').any(|listed| listed.as_bytes() == name)
}

pub fn is_tree_module(name: &[u8]) -> bool {
    is_listed(TREE_MODULES, name.split(|&byte| byte == b'.').next().unwrap_or_default())
}

pub fn hint_for_service(name: &[u8]) -> &'static [u8] {
    if is_listed(TREE_SERVICES, name) { USE_A_SWAP.as_bytes() } else { b"" }
}
