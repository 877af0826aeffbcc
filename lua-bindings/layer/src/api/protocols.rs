//! Protocol classes, and the functions that receive messages.
//!
//! A class is a Lua table that its owner may change at any time, so it is read at each use. The "lua"
//! protocol skips that for as long as no Lua code can have seen its class.

use crate::ffi::{self, Function, Lua, PTYPE_DEBUG, PTYPE_ERROR, PTYPE_LUA, PTYPE_RESPONSE};
use crate::load::builtin;
use crate::service::Slot;
use crate::{pack, run};
use std::ffi::CStr;

pub const FUNCTIONS: &[(&CStr, Function)] = &[
    (c"register_protocol", register_protocol),
    (c"dispatch", dispatch),
    (c"dispatch_message", dispatch_message),
    (c"dispatch_unknown_request", dispatch_unknown_request),
    (c"dispatch_unknown_response", dispatch_unknown_response),
];
pub const CORE_FUNCTIONS: &[(&CStr, Function)] = &[(c"callback", callback)];

pub fn install(lua: Lua) {
    let add = |name, id: i32, functions| {
        lua.push_table(0, 4);
        lua.set_functions(functions);
        lua.push_text(name);
        lua.set(-2, c"name");
        lua.push_integer(id);
        lua.set(-2, c"id");
        file_class(lua, name, id.into());
    };
    lua.push_table(0, 8);
    Slot::Protocols.set(lua);
    add(c"lua", PTYPE_LUA, &[(c"pack", pack::pack as Function), (c"unpack", pack::unpack)][..]);
    add(
        c"debug",
        PTYPE_DEBUG,
        &[(c"pack", pack::pack), (c"unpack", pack::unpack), (c"dispatch", serve_debug)],
    );
    add(c"response", PTYPE_RESPONSE, &[]);
    add(c"error", PTYPE_ERROR, &[]);
    // Short strings are interned, and the table of classes keeps this one.
    lua.push_text(c"lua");
    lua.service().stock_protocol_name.set(lua.identity(-1));
    lua.pop(1);

    lua.push_function(run::unknown_request);
    Slot::UnknownRequest.set(lua);
    lua.push_function(run::unknown_response);
    Slot::UnknownResponse.set(lua);
}

/// Pops the class.
fn file_class(lua: Lua, name: &CStr, id: i64) {
    Slot::Protocols.push(lua);
    lua.push_copy(-2);
    lua.set(-2, name);
    lua.insert(-2);
    lua.raw_set_at(-2, id);
    lua.pop(1);
}

/// Pushes the table of classes, for Lua code to do as it likes with.
pub fn expose(lua: Lua) {
    lua.service().stock_protocol_name.set(0);
    Slot::Protocols.push(lua);
}

/// Replaces the name or the id on top with its class. False, with nothing, if it has none.
fn look_up(lua: Lua) -> bool {
    Slot::Protocols.push(lua);
    lua.insert(-2);
    let found = lua.raw_get(-2) == ffi::TABLE;
    if found {
        lua.remove(-2)
    } else {
        lua.pop(2)
    }
    found
}

pub fn push_class_of(lua: Lua, kind: i32) -> bool {
    lua.push_integer(kind);
    look_up(lua)
}

/// For the name or the id at `index`.
pub fn push_class(lua: Lua, index: i32) {
    if index > lua.top() {
        lua.set_top(index);
    }
    lua.push_copy(index);
    if !look_up(lua) {
        lua.push_description(index);
        lua.fail([b"protocol '", lua.string(-1), b"' is not registered"].concat());
    }
}

pub fn type_of_class(lua: Lua, class: i32) -> i32 {
    lua.get(class, c"id");
    let kind = lua.integer(-1) as u8;
    lua.pop(1);
    kind.into()
}

/// Pushes a class's `pack` or `unpack`.
pub fn push_codec(lua: Lua, class: i32, field: &CStr) {
    if lua.get(class, field) == ffi::NIL {
        lua.get(class, c"name");
        lua.fail([b"protocol '", lua.check_bytes(-1), b"' has no ", field.to_bytes(), b" function"].concat());
    }
}

extern "C" fn register_protocol(lua: Lua) -> i32 {
    lua.check_type(1, ffi::TABLE);
    lua.set_top(1);
    let well_formed = lua.get(1, c"name") == ffi::STRING && lua.get(1, c"id") == ffi::NUMBER;
    if !well_formed || !(0..=255).contains(&lua.integer(3)) {
        lua.fail("a protocol needs a name, and an id from 0 to 255");
    }
    lua.push_copy(2);
    if look_up(lua) || push_class_of(lua, lua.integer(3) as i32) {
        lua.fail([b"the name or the id of protocol '", lua.string(2), b"' is registered already"].concat());
    }
    lua.push_copy(1);
    file_class(lua, lua.check_text(2), lua.integer(3));
    0
}

extern "C" fn dispatch(lua: Lua) -> i32 {
    lua.set_top(2);
    if !lua.is_truthy(2) {
        lua.push_copy(1);
        if look_up(lua) {
            _ = lua.get(-1, c"dispatch")
        } else {
            lua.push_nil()
        }
        return 1;
    }
    push_class(lua, 1);
    lua.get(3, c"dispatch");
    lua.push_copy(2);
    lua.set(3, c"dispatch");
    if type_of_class(lua, 3) == PTYPE_LUA {
        lua.push_copy(2);
        Slot::LuaHandler.set(lua);
    }
    1
}

fn exchange(lua: Lua, slot: Slot) -> i32 {
    lua.set_top(1);
    slot.push(lua);
    lua.insert(1);
    slot.set(lua);
    1
}

extern "C" fn dispatch_unknown_request(lua: Lua) -> i32 {
    exchange(lua, Slot::UnknownRequest)
}

extern "C" fn dispatch_unknown_response(lua: Lua) -> i32 {
    exchange(lua, Slot::UnknownResponse)
}

extern "C" fn serve_debug(lua: Lua) -> i32 {
    builtin::push_module(lua, c"skynet.debug");
    lua.get(-1, c"serve");
    lua.insert(1);
    lua.pop(1);
    lua.tail_call(lua.top() - 1)
}

/// Takes a type, a pointer, a size, a session and a source.
extern "C" fn dispatch_message(lua: Lua) -> i32 {
    lua.dispatch_arguments(|message| run::deliver(lua, message));
    0
}

/// With a true second argument, the function owns each message.
extern "C" fn callback(lua: Lua) -> i32 {
    lua.check_type(1, ffi::FUNCTION);
    let (service, keeps) = (lua.service(), lua.is_truthy(2));
    service.has_callback.set(keeps || !lua.is_function(1, dispatch_message));
    service.keeps_messages.set(keeps);
    exchange(lua, Slot::Callback);
    0
}
