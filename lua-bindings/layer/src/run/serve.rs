//! The function at the bottom of a coroutine that serves a message. Here, errors may be raised.

use crate::api::protocols;
use crate::ffi::{self, Lua, Message, PTYPE_LUA, PTYPE_RESPONSE};
use crate::pack;
use crate::service::Slot;

/// Where the dispatch function stays while it runs, to be named if it forgets to reply.
const HANDLER: i32 = 1;

pub extern "C" fn serve(lua: Lua) -> i32 {
    lua.service().message.with(|message| serve_message(lua, message))
}

#[inline(always)]
fn serve_message(lua: Lua, message: Message) -> i32 {
    let service = lua.service();
    let is_stock = message.kind == PTYPE_LUA && service.stock_protocol_name.get() != 0;
    let has_handler =
        if is_stock { Slot::LuaHandler.push(lua) != ffi::BOOLEAN } else { push_handler(lua, message.kind) };
    if !has_handler {
        return serve_unknown(lua, message);
    }
    lua.push_copy(HANDLER);
    lua.push_integer(message.session);
    lua.push_integer(message.source);
    let values =
        if is_stock { pack::unpack_bytes(lua, message.data.bytes()) } else { unpack_by_class(lua, message) };
    lua.call_or(2 + values, 0, 0, finish);
    finish(lua, 0, 0)
}

fn push_handler(lua: Lua, kind: i32) -> bool {
    if kind == PTYPE_RESPONSE || !protocols::push_class_of(lua, kind) {
        return false;
    }
    lua.get(-1, c"dispatch");
    lua.remove(-2);
    lua.is_truthy(-1)
}

fn unpack_by_class(lua: Lua, message: Message) -> i32 {
    let below = lua.top();
    protocols::push_class_of(lua, message.kind);
    protocols::push_codec(lua, below + 1, c"unpack");
    lua.remove(-2);
    lua.push_span(message.data);
    lua.call(2, ffi::ALL_RESULTS);
    lua.top() - below
}

extern "C" fn finish(lua: Lua, _: i32, _: isize) -> i32 {
    let service = lua.service();
    if let Some(request) = service.take_request().filter(|request| request.session != 0)
        && lua.type_of(HANDLER) == ffi::FUNCTION
    {
        let head =
            format!("Maybe forgot response session {} from :{:08x} : ", request.session, request.source);
        service.context.log([head.into_bytes(), lua.pop_definition()].concat());
    }
    0
}

#[cold]
fn serve_unknown(lua: Lua, message: Message) -> i32 {
    let service = lua.service();
    if let Some(request) = service.take_request().filter(|request| request.session != 0) {
        service.refuse(request);
        return 0;
    }
    let is_response = message.kind == PTYPE_RESPONSE;
    if is_response { Slot::UnknownResponse } else { Slot::UnknownRequest }.push(lua);
    lua.push_integer(message.session);
    lua.push_integer(message.source);
    lua.push_span(message.data);
    if is_response {
        return lua.tail_call(4);
    }
    if protocols::push_class_of(lua, message.kind) {
        lua.get(-1, c"name");
        lua.remove(-2);
    } else {
        lua.push_integer(message.kind);
    }
    lua.tail_call(5)
}

/// The default for `skynet.dispatch_unknown_request`.
pub extern "C" fn unknown_request(lua: Lua) -> i32 {
    let (protocol, bytes) = (lua.check_bytes(5), lua.check_span(3).bytes());
    lua.service().context.log([b"Unknown request (", protocol, b"): ", bytes].concat());
    fail_unknown(lua)
}

/// The default for `skynet.dispatch_unknown_response`.
pub extern "C" fn unknown_response(lua: Lua) -> i32 {
    let bytes = lua.check_span(3).bytes();
    lua.service().context.log([b"Response message : ", bytes].concat());
    fail_unknown(lua)
}

fn fail_unknown(lua: Lua) -> ! {
    lua.fail(format!("Unknown session : {} from {:x}", lua.integer(1), lua.integer(2)))
}
