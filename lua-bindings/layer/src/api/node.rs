//! The node's commands, settings, clock and log.

use crate::ffi::{self, Function, Lua, monotonic_time, setting, skynet_now};
use std::ffi::CStr;

pub const FUNCTIONS: &[(&CStr, Function)] = &[
    (c"self", own_handle),
    (c"localname", localname),
    (c"address", address),
    (c"getenv", getenv),
    (c"setenv", setenv),
    (c"starttime", starttime),
    (c"time", time),
    (c"stat", stat),
    (c"mqlen", mqlen),
    (c"endless", endless),
];
pub const CORE_FUNCTIONS: &[(&CStr, Function)] =
    &[(c"command", command), (c"intcommand", intcommand), (c"addresscommand", addresscommand)];
/// Both `skynet` and `skynet.core` have these.
pub const SHARED_FUNCTIONS: &[(&CStr, Function)] =
    &[(c"error", error), (c"now", now), (c"hpc", hpc), (c"genid", genid), (c"harbor", harbor)];

const TICKS_PER_SECOND: f64 = 100.0;

/// The handle of `:hex`.
pub fn parse_handle(text: &CStr) -> Option<u32> {
    u32::from_str_radix(text.to_str().ok()?.strip_prefix(':')?, 16).ok()
}

/// Runs a command, and pushes the handle that it answers with, if any.
pub fn push_handle_from(lua: Lua, command: &CStr, parameter: Option<&CStr>) -> i32 {
    let handle = lua.service().context.command(command, parameter).and_then(|text| parse_handle(&text));
    handle.inspect(|&handle| lua.push_integer(handle)).is_some().into()
}

fn push_number_from(lua: Lua, command: &CStr, parameter: Option<&CStr>) -> i32 {
    let Some(answer) = lua.service().context.command(command, parameter) else { return 0 };
    let text = answer.to_str().unwrap_or("?");
    match (text.parse::<i64>(), text.parse()) {
        _ if text.is_empty() => lua.push_integer(0),
        (Ok(integer), _) => lua.push_integer(integer),
        (_, Ok(number)) => lua.push_number(number),
        _ => {
            let message = [b"Invalid result ", answer.to_bytes()].concat();
            drop(answer);
            lua.fail(message)
        }
    }
    1
}

extern "C" fn command(lua: Lua) -> i32 {
    let answer = lua.service().context.command(lua.check_text(1), lua.optional_text(2));
    answer.map(|answer| lua.push_owned(answer)).is_some().into()
}

extern "C" fn intcommand(lua: Lua) -> i32 {
    if lua.is_numeric(2) {
        lua.push_integer(lua.check_integer(2));
        lua.replace(2);
    }
    push_number_from(lua, lua.check_text(1), lua.optional_text(2))
}

extern "C" fn addresscommand(lua: Lua) -> i32 {
    push_handle_from(lua, lua.check_text(1), lua.optional_text(2))
}

extern "C" fn own_handle(lua: Lua) -> i32 {
    lua.push_integer(lua.service().handle);
    1
}

extern "C" fn localname(lua: Lua) -> i32 {
    push_handle_from(lua, c"QUERY", Some(lua.check_text(1)))
}

/// Pushes a handle as `:hex`, and anything else as `tostring` gives it.
pub fn push_address(lua: Lua, index: i32) {
    match lua.type_of(index) {
        ffi::NUMBER => lua.push_owned(format!(":{:08x}", lua.check_integer(index))),
        _ => lua.push_description(index),
    }
}

extern "C" fn address(lua: Lua) -> i32 {
    lua.set_top(1);
    push_address(lua, 1);
    1
}

extern "C" fn harbor(lua: Lua) -> i32 {
    let (harbor, is_remote) = lua.service().context.harbor_of(lua.check_integer(1) as u32);
    lua.push_integer(harbor);
    lua.push_bool(is_remote);
    2
}

extern "C" fn getenv(lua: Lua) -> i32 {
    setting(lua.check_text(1)).map_or_else(|| lua.push_nil(), |value| lua.push_text(value));
    1
}

extern "C" fn setenv(lua: Lua) -> i32 {
    let key = lua.check_text(1);
    if setting(key).is_some() {
        lua.fail([b"Can't setenv exist key : ", key.to_bytes()].concat());
    }
    lua.push_owned([key.to_bytes(), b" ", lua.check_bytes(2)].concat());
    lua.service().context.command(c"SETENV", Some(lua.check_text(-1)));
    0
}

extern "C" fn now(lua: Lua) -> i32 {
    lua.push_integer(skynet_now() as i64);
    1
}

extern "C" fn hpc(lua: Lua) -> i32 {
    lua.push_integer(monotonic_time());
    1
}

extern "C" fn starttime(lua: Lua) -> i32 {
    let seconds = lua.service().context.integer_command(c"STARTTIME", None);
    lua.push_integer(seconds.expect("STARTTIME answers with a number"));
    1
}

extern "C" fn time(lua: Lua) -> i32 {
    starttime(lua);
    lua.push_number(skynet_now() as f64 / TICKS_PER_SECOND + lua.number(-1));
    1
}

extern "C" fn stat(lua: Lua) -> i32 {
    push_number_from(lua, c"STAT", Some(lua.check_text(1)))
}

extern "C" fn mqlen(lua: Lua) -> i32 {
    push_number_from(lua, c"STAT", Some(c"mqlen"))
}

extern "C" fn endless(lua: Lua) -> i32 {
    lua.push_bool(lua.service().context.integer_command(c"STAT", Some(c"endless")) == Some(1));
    1
}

pub fn new_session(lua: Lua) -> i32 {
    let service = lua.service();
    service.tasks.with(|tasks| tasks.new_session(service.context))
}

extern "C" fn genid(lua: Lua) -> i32 {
    lua.push_integer(new_session(lua));
    1
}

/// Pushes all the arguments, which are strings, with spaces between them.
pub fn push_joined(lua: Lua) {
    let joined = (1..=lua.top()).map(|index| lua.string(index)).collect::<Vec<_>>().join(&b' ');
    lua.push_owned(joined);
}

extern "C" fn error(lua: Lua) -> i32 {
    lua.set_top(lua.top().max(1));
    for index in 1..=lua.top() {
        lua.push_description(index);
        lua.replace(index);
    }
    if lua.top() > 1 {
        push_joined(lua);
    }
    lua.service().context.log(lua.string(-1));
    0
}
