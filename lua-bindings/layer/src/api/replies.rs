//! Answering the request that the running coroutine serves.

use crate::ffi::{self, Body, Function, Lua, Sent, upvalue};
use crate::pack::with_packed;
use crate::run::Request;
use std::ffi::CStr;

pub const FUNCTIONS: &[(&CStr, Function)] = &[
    (c"ret", ret),
    (c"retpack", retpack),
    (c"response", response),
    (c"ignoreret", ignoreret),
    (c"context", context),
];

// The upvalues of a function from `skynet.response`.
/// With `SOURCE`, its key among the deferred requests. False once it has been used.
const SERIAL: i32 = 1;
/// Nil means `skynet.pack`.
const PACKER: i32 = 2;
const SOURCE: i32 = 3;

#[inline(always)]
fn answer(lua: Lua, body: Body) -> Option<bool> {
    let service = lua.service();
    match service.take_request() {
        Some(request) if request.session != 0 => Some(service.answer(request, body) == Sent::Yes),
        request => {
            body.discard();
            request.map(|_| false)
        }
    }
}

#[inline(always)]
fn push_answered(lua: Lua, answered: Option<bool>) -> i32 {
    lua.push_bool(answered.unwrap_or_else(|| lua.fail("No session")));
    1
}

extern "C" fn ret(lua: Lua) -> i32 {
    push_answered(lua, answer(lua, if lua.is_truthy(1) { lua.check_body(1) } else { Body::EMPTY }))
}

extern "C" fn retpack(lua: Lua) -> i32 {
    push_answered(lua, with_packed(lua, 1, |body| answer(lua, body)))
}

extern "C" fn ignoreret(lua: Lua) -> i32 {
    lua.service().take_request();
    0
}

extern "C" fn context(lua: Lua) -> i32 {
    let service = lua.service();
    let task =
        service.current.get().map(|id| service.tasks.with(|tasks| (tasks[id].request, tasks[id].owes_reply)));
    lua.set_top(0);
    lua.set_top(2);
    if let Some((Some(request), owes_reply)) = task {
        if owes_reply {
            lua.push_integer(request.session);
            lua.replace(1);
        }
        lua.push_integer(request.source);
        lua.replace(2);
    }
    2
}

extern "C" fn response(lua: Lua) -> i32 {
    let service = lua.service();
    // Made first: if that raises, the request still belongs to the coroutine, and fails with it.
    lua.set_top(1);
    lua.push_integer(service.tasks.with(|tasks| tasks.new_serial()));
    let serial = lua.integer(-1);
    lua.insert(1);
    let request = service.current.get().and_then(|id| service.tasks.with(|tasks| tasks[id].request));
    lua.push_integer(request.map_or(0, |request| request.source));
    lua.push_closure(respond, 3);
    match service.take_request() {
        None => lua.fail("no session"),
        Some(Request { session: 0, .. }) => lua.push_function(do_nothing),
        Some(request) => {
            _ = service.tasks.with(|tasks| tasks.deferred.insert((request.source, serial), request))
        }
    }
    1
}

extern "C" fn do_nothing(_: Lua) -> i32 {
    0
}

fn deferred_key(lua: Lua) -> (u32, i64) {
    (lua.integer(upvalue(SOURCE)) as u32, lua.integer(upvalue(SERIAL)))
}

fn pending_request(lua: Lua) -> Option<Request> {
    let key = deferred_key(lua);
    lua.service().tasks.with(|tasks| tasks.deferred.get(&key).copied())
}

extern "C" fn respond(lua: Lua) -> i32 {
    let (service, pending) = (lua.service(), pending_request(lua));
    if lua.type_of(1) == ffi::STRING && lua.string(1) == b"TEST" {
        lua.push_bool(pending.is_some());
        return 1;
    }
    if !lua.is_truthy(upvalue(SERIAL)) {
        lua.fail("Can't response more than once");
    }
    let delivered = match pending {
        None => false,
        Some(request) if !lua.is_truthy(1) => service.refuse(request),
        Some(request) if !lua.is_truthy(upvalue(PACKER)) => {
            with_packed(lua, 2, |body| service.answer(request, body)) != Sent::NoSuchService
        }
        Some(_) => {
            lua.push_copy(upvalue(PACKER));
            lua.replace(1);
            lua.call_or(lua.top() - 1, 2, 0, respond_packed);
            return respond_packed(lua, 0, 0);
        }
    };
    use_up(lua, delivered)
}

/// The packer may have blocked, and the caller may have gone meanwhile.
extern "C" fn respond_packed(lua: Lua, _: i32, _: isize) -> i32 {
    let body = lua.check_body(1);
    let Some(request) = pending_request(lua) else {
        body.discard();
        return use_up(lua, false);
    };
    use_up(lua, lua.service().answer(request, body) != Sent::NoSuchService)
}

fn use_up(lua: Lua, delivered: bool) -> i32 {
    let key = deferred_key(lua);
    lua.service().tasks.with(|tasks| tasks.deferred.remove(&key));
    lua.push_bool(false);
    lua.replace(upvalue(SERIAL));
    lua.push_bool(delivered);
    1
}
