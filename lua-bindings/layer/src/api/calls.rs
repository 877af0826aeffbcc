//! Sending, and waiting for the reply.

use super::protocols::{push_class, push_codec, type_of_class};
use super::threads::{blocking_task, suspend, take_wake};
use crate::ffi::{self, Address, Body, Continuation, Function, Lua, PTYPE_LUA, Sent};
use crate::load::tree;
use crate::pack::{unpack_bytes, with_packed};
use crate::run::{TaskId, Token, Wait, Wake};
use std::ffi::CStr;

pub const FUNCTIONS: &[(&CStr, Function)] = &[
    (c"send", send),
    (c"call", call),
    (c"rawsend", rawsend),
    (c"rawcall", rawcall),
    (c"redirect", redirect),
];
pub const CORE_FUNCTIONS: &[(&CStr, Function)] = &[(c"send", core_send), (c"redirect", core_redirect)];

// The arguments of `send` and `call`. The protocol's class takes the place of its name.
const ADDRESS: i32 = 1;
const PROTOCOL: i32 = 2;
const VALUES: i32 = 3;

#[inline(always)]
pub fn check_address(lua: &Lua, index: i32) -> Address<'_> {
    match lua.integer(index) as u32 {
        handle @ 1.. => Address::Handle(handle),
        _ if lua.type_of(index) == ffi::STRING => Address::Name(lua.check_text(index)),
        _ if lua.type_of(index) == ffi::NUMBER => lua.fail("Invalid service address 0"),
        _ => lua.fail(format!("dest address type ({}) must be a string or number.", lua.type_name(index))),
    }
}

#[inline(always)]
fn is_stock_protocol(lua: Lua) -> bool {
    let name = lua.service().stock_protocol_name.get();
    name != 0 && lua.identity(PROTOCOL) == name
}

/// Gives the protocol's message type.
fn swap_in_class(lua: Lua, index: i32) -> i32 {
    push_class(lua, index);
    lua.replace(index);
    type_of_class(lua, index)
}

/// Replaces the values with what the class's `pack` makes of them, which may block, and goes on.
fn pack_by_class(lua: Lua, then: Continuation) -> i32 {
    swap_in_class(lua, PROTOCOL);
    push_codec(lua, PROTOCOL, c"pack");
    lua.insert(VALUES);
    lua.call_or(lua.top() - VALUES, 2, 0, then);
    then(lua, 0, 0)
}

/// The session; nothing if there is no such service; false if the message is too large.
fn push_outcome(lua: Lua, sent: Sent, session: i32) -> i32 {
    match sent {
        Sent::Yes => lua.push_integer(session),
        Sent::TooLarge => lua.push_bool(false),
        Sent::NoSuchService => return 0,
    }
    1
}

extern "C" fn send(lua: Lua) -> i32 {
    let to = check_address(&lua, ADDRESS);
    if !is_stock_protocol(lua) {
        return pack_by_class(lua, send_packed);
    }
    push_outcome(lua, with_packed(lua, VALUES, |body| lua.service().send(to, PTYPE_LUA, 0, body)), 0)
}

extern "C" fn rawsend(lua: Lua) -> i32 {
    swap_in_class(lua, PROTOCOL);
    send_packed(lua, 0, 0)
}

extern "C" fn send_packed(lua: Lua, _: i32, _: isize) -> i32 {
    let (to, kind) = (check_address(&lua, ADDRESS), type_of_class(lua, PROTOCOL));
    push_outcome(lua, lua.service().send(to, kind, 0, lua.check_body(VALUES)), 0)
}

/// At `session` is a session, or nil for a new one. The message follows it.
fn send_as(lua: Lua, source: u32, kind: i32, session: i32) -> i32 {
    let (service, to, body) = (lua.service(), check_address(&lua, ADDRESS), lua.check_body(session + 1));
    let session = if lua.is_absent(session) {
        super::node::new_session(lua)
    } else {
        lua.check_integer(session) as i32
    };
    push_outcome(lua, service.context.send(source, to, kind, session, body), session)
}

extern "C" fn redirect(lua: Lua) -> i32 {
    send_as(lua, lua.check_integer(2) as u32, swap_in_class(lua, 3), 4)
}

extern "C" fn core_redirect(lua: Lua) -> i32 {
    send_as(lua, lua.check_integer(2) as u32, lua.check_integer(3) as i32, 4)
}

extern "C" fn core_send(lua: Lua) -> i32 {
    send_as(lua, 0, lua.check_integer(2) as i32, 3)
}

/// Sends a request and files `task` as waiting for its reply.
#[inline(always)]
fn request(lua: Lua, task: TaskId, to: Address, kind: i32, body: Body) -> Sent {
    let service = lua.service();
    // Before the send, since the callee may then exit and lose its name.
    let callee = Token::of_service(service.context, to);
    let session = service.tasks.with(|tasks| tasks.new_session(service.context));
    let sent = service.send(to, kind, session, body);
    if sent == Sent::Yes {
        service.tasks.with(|tasks| tasks.wait(task, session, Wait::Call(callee)));
    }
    sent
}

#[inline(always)]
fn await_reply(lua: Lua, to: Address, sent: Sent, then: Continuation) -> i32 {
    match (sent, to) {
        (Sent::Yes, _) => suspend(lua, then),
        (Sent::TooLarge, _) => lua.fail("call failed: the request is too large"),
        (_, Address::Handle(handle)) => lua.fail(format!("call to invalid address :{handle:08x}")),
        (_, Address::Name(name)) => lua.fail([b"call to invalid address ", name.to_bytes()].concat()),
    }
}

#[inline(always)]
fn with_reply<R>(lua: Lua, read: impl FnOnce(ffi::Span) -> R) -> R {
    if take_wake(lua) != Wake::Reply {
        lua.fail("call failed");
    }
    lua.service().message.with(|reply| read(reply.data))
}

pub extern "C" fn call(lua: Lua) -> i32 {
    call_then(lua, unpack_reply)
}

/// A call of the launcher with a command, a module and a script. Its error says if a tree is wanted.
pub fn call_launcher(lua: Lua) -> i32 {
    call_then(lua, after_launch)
}

extern "C" fn after_launch(lua: Lua, status: i32, note: isize) -> i32 {
    const SCRIPT: i32 = VALUES + 2;
    if lua.service().wake.get() == Some(Wake::Failure) && lua.type_of(SCRIPT) == ffi::STRING {
        take_wake(lua);
        lua.fail(["call failed", tree::cause_of_failed_launch(lua.string(SCRIPT))].concat());
    }
    unpack_reply(lua, status, note)
}

#[inline(always)]
fn call_then(lua: Lua, then: Continuation) -> i32 {
    let (task, to) = (blocking_task(lua), check_address(&lua, ADDRESS));
    if !is_stock_protocol(lua) {
        return pack_by_class(lua, call_by_class);
    }
    let sent = with_packed(lua, VALUES, |body| request(lua, task, to, PTYPE_LUA, body));
    await_reply(lua, to, sent, then)
}

extern "C" fn call_by_class(lua: Lua, _: i32, _: isize) -> i32 {
    call_packed(lua, unpack_reply_by_class)
}

fn call_packed(lua: Lua, then: Continuation) -> i32 {
    let (task, to, kind) = (blocking_task(lua), check_address(&lua, ADDRESS), type_of_class(lua, PROTOCOL));
    await_reply(lua, to, request(lua, task, to, kind, lua.check_body(VALUES)), then)
}

extern "C" fn unpack_reply(lua: Lua, _: i32, _: isize) -> i32 {
    with_reply(lua, |reply| unpack_bytes(lua, reply.bytes()))
}

extern "C" fn unpack_reply_by_class(lua: Lua, _: i32, _: isize) -> i32 {
    with_reply(lua, |reply| {
        push_codec(lua, PROTOCOL, c"unpack");
        lua.push_span(reply);
    });
    lua.tail_call(2)
}

extern "C" fn rawcall(lua: Lua) -> i32 {
    swap_in_class(lua, PROTOCOL);
    call_packed(lua, push_reply)
}

extern "C" fn push_reply(lua: Lua, _: i32, _: isize) -> i32 {
    with_reply(lua, |reply| lua.push_span(reply));
    2
}
