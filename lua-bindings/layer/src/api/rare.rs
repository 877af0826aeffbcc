//! The fields of `skynet` that few services use. Made on first use, they cost the others nothing.

use super::protocols;
use crate::ffi::{self, Function, Lua};
use crate::load::builtin::{USE_A_SWAP, push_module};
use std::ffi::CStr;

pub const METAMETHODS: &[(&CStr, Function)] = &[(c"__index", find), (c"__pairs", pairs)];

#[derive(Clone, Copy)]
enum Source {
    /// The field of the same name in `extras.lua`.
    Extras,
    Module(&'static CStr),
    InfoSetter,
    NotBuiltIn,
}

const FIELDS: &[(&CStr, Source)] = &[
    (c"uniqueservice", Source::Extras),
    (c"queryservice", Source::Extras),
    (c"monitor", Source::Extras),
    (c"filter", Source::Extras),
    (c"forward_type", Source::Extras),
    (c"task", Source::Extras),
    (c"uniqtask", Source::Extras),
    (c"killthread", Source::Extras),
    (c"pcall", Source::Extras),
    (c"tracetag", Source::Extras),
    (c"trace_timeout", Source::Extras),
    (c"cache", Source::Module(c"skynet.codecache")),
    (c"request", Source::Module(c"skynet.builtin.request")),
    (c"info_func", Source::InfoSetter),
    (c"trace", Source::NotBuiltIn),
    (c"tracecall", Source::NotBuiltIn),
    (c"tracelog", Source::NotBuiltIn),
    (c"traceproto", Source::NotBuiltIn),
];

extern "C" fn find(lua: Lua) -> i32 {
    let key = if lua.type_of(2) == ffi::STRING { lua.string(2) } else { b"" };
    // Not among the fields, or a `pairs` would slow the "lua" protocol down.
    if key == b"_proto" {
        protocols::expose(lua);
        return 1;
    }
    let Some(&(name, source)) = FIELDS.iter().find(|(name, _)| name.to_bytes() == key) else { return 0 };
    match source {
        Source::Extras => push_field(lua, c"skynet.builtin.extras", name),
        Source::Module(module) => push_module(lua, module),
        Source::InfoSetter => push_field(lua, c"skynet.debug", c"set_info"),
        Source::NotBuiltIn => lua.push_function(no_tracing),
    }
    lua.push_copy(-1);
    lua.set(1, name);
    1
}

fn push_field(lua: Lua, module: &CStr, field: &CStr) {
    push_module(lua, module);
    lua.get(-1, field);
}

extern "C" fn pairs(lua: Lua) -> i32 {
    for (name, _) in FIELDS {
        lua.get(1, name);
        lua.pop(1);
    }
    lua.get_global(c"next");
    lua.push_copy(1);
    2
}

extern "C" fn no_tracing(lua: Lua) -> i32 {
    lua.fail(format!("no call tracing:{USE_A_SWAP}"))
}
