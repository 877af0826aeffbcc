//! Starting a service, launching others, and exiting.

use super::calls::{call_launcher, check_address};
use super::threads::{Delay, run_later, suspend};
use crate::ffi::{self, Function, Lua};
use crate::load::require;
use crate::run::ending::{self, Cause};
use crate::run::{Token, traceback};
use std::ffi::CStr;

pub const FUNCTIONS: &[(&CStr, Function)] = &[
    (c"start", start),
    (c"init", require::init),
    (c"init_service", init_service),
    (c"newservice", newservice),
    (c"exit", exit),
    (c"term", term),
    (c"memlimit", memlimit),
];

extern "C" fn start(lua: Lua) -> i32 {
    lua.set_top(1);
    lua.push_function(init_service);
    lua.insert(1);
    let starter = run_later(lua, Delay::Ticks(0), 2);
    lua.service().tasks.with(|tasks| tasks.starter = Some(starter));
    0
}

extern "C" fn init_service(lua: Lua) -> i32 {
    lua.set_top(1);
    lua.push_function(traceback);
    lua.push_function(run_start_functions);
    lua.push_copy(1);
    lua.try_call_then(1, 2, report_start)
}

extern "C" fn run_start_functions(lua: Lua) -> i32 {
    require::take_main_inits(lua);
    run_inits_after(lua, 0, 0)
}

/// The stack holds the start function and the list of init functions.
extern "C" fn run_inits_after(lua: Lua, _: i32, mut done: isize) -> i32 {
    while lua.is_truthy(2) && lua.raw_get_at(2, done as i64 + 1) != ffi::NIL {
        done += 1;
        lua.call_or(0, 0, done, run_inits_after);
    }
    lua.set_top(1);
    lua.tail_call(0)
}

extern "C" fn report_start(lua: Lua, status: i32, _: isize) -> i32 {
    let service = lua.service();
    service.tasks.with(|tasks| tasks.starter = None);
    if ffi::succeeded(status) {
        ending::report_success(service);
    } else {
        ending::fail_start(lua, b"init service failed: ", lua.string(-1));
    }
    0
}

extern "C" fn newservice(lua: Lua) -> i32 {
    for word in [c"snlua", c"LAUNCH", c"lua", c".launcher"] {
        lua.push_text(word);
        lua.insert(1);
    }
    call_launcher(lua)
}

/// Where it cannot yield it raises, since it must not return.
extern "C" fn exit(lua: Lua) -> i32 {
    extern "C" fn again(lua: Lua, _: i32, _: isize) -> i32 {
        exit(lua)
    }
    ending::exit(lua, Cause::Asked);
    suspend(lua, again)
}

extern "C" fn term(lua: Lua) -> i32 {
    let service = lua.service();
    let gone = Token::of_service(service.context, check_address(&lua, 1));
    service.take_request();
    service.tasks.with(|tasks| tasks.forget_service(gone));
    0
}

/// It can be called once. 0 means no limit.
extern "C" fn memlimit(lua: Lua) -> i32 {
    let bytes = if lua.is_numeric(1) { lua.number(1) } else { lua.check_integer(1) as f64 };
    lua.service().wanted_limit.set(Some(bytes as usize).filter(|&bytes| bytes > 0));
    crate::load::builtin::push_module(lua, c"skynet");
    lua.push_nil();
    lua.set(-2, c"memlimit");
    0
}
