//! `skynet.manager`: launching, killing and naming services.

use super::node::{push_address, push_handle_from, push_joined};
use crate::ffi::{self, Lua};
use crate::load::builtin;
use crate::names::{self, Name};
use crate::run::ending;

pub extern "C" fn open(lua: Lua) -> i32 {
    builtin::push_module(lua, c"skynet");
    lua.set_functions(&[
        (c"launch", launch),
        (c"kill", kill),
        (c"abort", abort),
        (c"register", register),
        (c"name", name),
    ]);
    1
}

extern "C" fn launch(lua: Lua) -> i32 {
    for index in 1..=lua.top() {
        lua.check_bytes(index);
    }
    push_joined(lua);
    push_handle_from(lua, c"LAUNCH", Some(lua.check_text(-1)))
}

/// A Lua service tells the launcher of its own end. For a C service, this does.
extern "C" fn kill(lua: Lua) -> i32 {
    let context = lua.service().context;
    lua.set_top(1);
    push_address(lua, 1);
    let victim = lua.check_text(-1);
    if let [b':' | b'.', ..] = victim.to_bytes()
        && let Some(handle) = context.find(victim)
    {
        ending::report_failure(handle);
    }
    context.command(c"KILL", Some(victim));
    0
}

extern "C" fn abort(lua: Lua) -> i32 {
    lua.service().context.command(c"ABORT", None);
    0
}

extern "C" fn register(lua: Lua) -> i32 {
    lua.set_top(1);
    name(lua)
}

extern "C" fn name(lua: Lua) -> i32 {
    let (service, name) = (lua.service(), lua.check_text(1).to_bytes());
    let handle = match lua.type_of(2) {
        ffi::STRING => service.context.find(lua.check_text(2)).unwrap_or(0),
        _ => lua.integer_or(2, service.handle.into()) as u32,
    };
    if name.starts_with(b".") {
        let parameter = [name, format!(" :{handle:x}").as_bytes()].concat();
        lua.push_owned(parameter);
        service.context.command(c"NAME", Some(lua.check_text(-1)));
        return 0;
    }
    let mut padded = Name::default();
    if name.len() >= padded.len() || name.starts_with(b":") || lua.is_numeric(1) {
        lua.fail("a global name has at most 15 bytes, is not a number, and does not start with ':'");
    }
    padded[..name.len()].copy_from_slice(name);
    if !names::register(padded, handle) {
        service.context.log([b"error: The global name ", name, b" is taken"].concat());
    }
    0
}
