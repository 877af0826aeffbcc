//! The functions of `skynet` and `skynet.core`.

mod calls;
pub mod coroutine;
pub mod inspect;
mod lifecycle;
pub mod manager;
mod node;
pub mod protocols;
mod rare;
mod replies;
pub mod threads;

use crate::ffi::Lua;
use crate::pack;
use std::ffi::CStr;

/// `skynet.PTYPE_*`, in the order of their values.
const MESSAGE_TYPES: [&CStr; 13] = [
    c"PTYPE_TEXT",
    c"PTYPE_RESPONSE",
    c"PTYPE_MULTICAST",
    c"PTYPE_CLIENT",
    c"PTYPE_SYSTEM",
    c"PTYPE_HARBOR",
    c"PTYPE_SOCKET",
    c"PTYPE_ERROR",
    c"PTYPE_QUEUE",
    c"PTYPE_DEBUG",
    c"PTYPE_LUA",
    c"PTYPE_SNAX",
    c"PTYPE_TRACE",
];

pub extern "C" fn open(lua: Lua) -> i32 {
    lua.push_library(&[
        calls::FUNCTIONS,
        replies::FUNCTIONS,
        threads::FUNCTIONS,
        protocols::FUNCTIONS,
        lifecycle::FUNCTIONS,
        node::FUNCTIONS,
        node::SHARED_FUNCTIONS,
        pack::FUNCTIONS,
    ]);
    for (value, name) in (0..).zip(MESSAGE_TYPES) {
        lua.push_integer(value);
        lua.set(-2, name);
    }
    lua.push_library(&[rare::METAMETHODS]);
    lua.set_metatable(-2);
    1
}

pub extern "C" fn open_core(lua: Lua) -> i32 {
    lua.push_library(&[
        calls::CORE_FUNCTIONS,
        protocols::CORE_FUNCTIONS,
        node::CORE_FUNCTIONS,
        node::SHARED_FUNCTIONS,
        pack::FUNCTIONS,
    ])
}
