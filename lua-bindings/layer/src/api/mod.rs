//! The functions of `skynet` and `skynet.core`.

mod calls;
pub mod coroutine;
pub mod inspect;
mod lifecycle;
pub mod manager;
mod node;
pub mod protocols;
mod replies;
pub mod threads;

use crate::ffi::{self, Lua};
use crate::load::builtin::{self, USE_A_SWAP};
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
    lua.push_library(&[&[(c"__index", find_rare_field)]]);
    lua.set_metatable(-2);
    1
}

/// The fields that few services use cost the others nothing.
extern "C" fn find_rare_field(lua: Lua) -> i32 {
    if lua.type_of(2) != ffi::STRING {
        return 0;
    }
    match lua.string(2) {
        b"_proto" => protocols::expose(lua),
        b"cache" => builtin::push_module(lua, c"skynet.codecache"),
        b"request" => builtin::push_module(lua, c"skynet.builtin.request"),
        b"info_func" => {
            builtin::push_module(lua, c"skynet.debug");
            lua.get(-1, c"set_info");
        }
        b"uniqueservice" | b"queryservice" | b"monitor" | b"filter" | b"forward_type" | b"task"
        | b"uniqtask" | b"killthread" | b"pcall" | b"tracetag" | b"trace_timeout" => {
            builtin::push_module(lua, c"skynet.builtin.extras");
            lua.get(-1, lua.check_text(2));
        }
        b"trace" | b"tracecall" | b"tracelog" | b"traceproto" => lua.push_function(no_tracing),
        _ => return 0,
    }
    lua.push_copy(2);
    lua.push_copy(-2);
    lua.raw_set(1);
    1
}

extern "C" fn no_tracing(lua: Lua) -> i32 {
    lua.fail(format!("no call tracing:{USE_A_SWAP}"))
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
