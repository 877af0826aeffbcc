//! `skynet.socketdriver`: the core's socket calls, with no bookkeeping.

use crate::ffi::socket::*;
use crate::ffi::{self, Body, Context, Lua};
use crate::pack;
use std::ffi::CStr;
use std::net::{IpAddr, ToSocketAddrs};

/// As in skynet.
const BACKLOG: i64 = 32;
/// By `SOCKET_INFO_*`.
const SOCKET_KINDS: [&CStr; 6] = [c"UNKNOWN", c"LISTEN", c"TCP", c"UDP", c"BIND", c"CLOSING"];

pub extern "C" fn open(lua: Lua) -> i32 {
    lua.push_library(&[&[
        (c"connect", connect),
        (c"listen", listen),
        (c"bind", bind),
        (c"start", start),
        (c"pause", pause),
        (c"nodelay", nodelay),
        (c"close", close),
        (c"shutdown", shutdown),
        (c"send", send),
        (c"lsend", lsend),
        (c"udp", udp),
        (c"udp_connect", udp_connect),
        (c"udp_dial", udp_dial),
        (c"udp_listen", udp_listen),
        (c"udp_send", udp_send),
        (c"udp_address", udp_address),
        (c"unpack", unpack),
        (c"drop", pack::trash),
        (c"header", header),
        (c"info", info),
        (c"resolve", resolve),
    ]])
}

fn control(lua: Lua, action: extern "C" fn(Context, i32)) -> i32 {
    action(lua.service().context, lua.check_integer(1) as i32);
    0
}

extern "C" fn start(lua: Lua) -> i32 {
    control(lua, skynet_socket_start)
}

extern "C" fn pause(lua: Lua) -> i32 {
    control(lua, skynet_socket_pause)
}

extern "C" fn nodelay(lua: Lua) -> i32 {
    control(lua, skynet_socket_nodelay)
}

extern "C" fn close(lua: Lua) -> i32 {
    control(lua, skynet_socket_close)
}

extern "C" fn shutdown(lua: Lua) -> i32 {
    control(lua, skynet_socket_shutdown)
}

/// "host:port" or "[host]:port".
fn split_endpoint(text: &[u8]) -> Option<(&[u8], u16)> {
    let colon = memchr::memrchr(b':', text)?;
    let (host, port) = (&text[..colon], str::from_utf8(&text[colon + 1..]).ok()?.parse().ok()?);
    match host {
        [b'[', host @ .., b']'] => Some((host, port)),
        _ => (!host.contains(&b':')).then_some((host, port)),
    }
}

/// A host at `index`, with its port after it or in it.
fn check_endpoint(lua: &Lua, index: i32) -> (&CStr, i32) {
    if !lua.is_absent(index + 1) {
        return (lua.check_text(index), lua.check_integer(index + 1) as i32);
    }
    let text = lua.check_bytes(index);
    let Some((host, port)) = split_endpoint(text) else {
        lua.fail([b"Invalid address ", text, b"."].concat())
    };
    lua.push_bytes(host);
    lua.replace(index);
    (lua.check_text(index), port.into())
}

fn push_id(lua: Lua, id: i32, failure: &str) -> i32 {
    if id < 0 {
        lua.fail(failure);
    }
    lua.push_integer(id);
    1
}

fn open_endpoint(lua: Lua, opener: Opener, failure: &str) -> i32 {
    let (host, port) = check_endpoint(&lua, 1);
    push_id(lua, lua.service().context.open_socket(opener, Some(host), port), failure)
}

extern "C" fn connect(lua: Lua) -> i32 {
    let (host, port @ 1..) = check_endpoint(&lua, 1) else { lua.fail("Invalid port") };
    lua.push_integer(lua.service().context.open_socket(Opener::Connect, Some(host), port));
    1
}

extern "C" fn listen(lua: Lua) -> i32 {
    let ((host, port), backlog) = (check_endpoint(&lua, 1), lua.integer_or(3, BACKLOG) as i32);
    push_id(lua, lua.service().context.listen(host, port, backlog), "Listen error")
}

extern "C" fn bind(lua: Lua) -> i32 {
    lua.push_integer(skynet_socket_bind(lua.service().context, lua.check_integer(1) as i32));
    1
}

extern "C" fn udp(lua: Lua) -> i32 {
    const FAILURE: &str = "udp init failed";
    if lua.is_absent(1) {
        return push_id(lua, lua.service().context.open_socket(Opener::Udp, None, 0), FAILURE);
    }
    open_endpoint(lua, Opener::Udp, FAILURE)
}

extern "C" fn udp_dial(lua: Lua) -> i32 {
    open_endpoint(lua, Opener::UdpDial, "udp dial host failed")
}

extern "C" fn udp_listen(lua: Lua) -> i32 {
    open_endpoint(lua, Opener::UdpListen, "udp listen host failed")
}

extern "C" fn udp_connect(lua: Lua) -> i32 {
    let (host, port) = check_endpoint(&lua, 2);
    if !lua.service().context.set_peer(lua.check_integer(1) as i32, host, port) {
        lua.fail("udp connect failed");
    }
    0
}

/// A string, a list of strings, a userdata, or a pointer to give away with its size.
fn check_data(lua: &Lua, index: i32) -> Body<'_> {
    match lua.type_of(index) {
        ffi::STRING | ffi::NUMBER => Body::Lent(lua.check_bytes(index)),
        ffi::POINTER => lua.check_body(index),
        ffi::TABLE => Body::Given(join_list(*lua, index).into()),
        _ => Body::Lent(lua.check_span(index).bytes()),
    }
}

/// The pieces wait on Lua's stack, where an error cannot leak them.
fn join_list(lua: Lua, list: i32) -> Vec<u8> {
    /// The stack holds a million values, so each run of this many is joined into one.
    const RUN: i32 = 1 << 16;
    /// For the next piece, and for an error after it.
    const ROOM_TO_FAIL: i32 = 8;
    lua.set_top(list);
    let mut position = 1;
    while lua.get_at(list, position) != ffi::NIL {
        lua.check_bytes(-1);
        lua.reserve(ROOM_TO_FAIL);
        if position % i64::from(RUN) == 0 {
            lua.concat(RUN);
        }
        position += 1;
    }
    (list + 1..lua.top()).map(|piece| lua.string(piece)).collect::<Vec<_>>().concat()
}

fn write(lua: Lua, route: Route, data: i32) -> i32 {
    lua.push_bool(lua.service().context.write(lua.check_integer(1) as i32, route, check_data(&lua, data)));
    1
}

extern "C" fn send(lua: Lua) -> i32 {
    write(lua, Route::Ordinary, 2)
}

extern "C" fn lsend(lua: Lua) -> i32 {
    write(lua, Route::LowPriority, 2)
}

/// A packed address is a family byte, a big-endian port and an IPv4 or IPv6 address.
fn check_packed_address(lua: Lua, index: i32) -> (IpAddr, u16) {
    let parsed = lua.check_bytes(index).split_first_chunk().and_then(|(&[_, high, low], ip)| {
        let ip = <[u8; 4]>::try_from(ip).map(IpAddr::from).or(<[u8; 16]>::try_from(ip).map(IpAddr::from));
        Some((ip.ok()?, u16::from_be_bytes([high, low])))
    });
    parsed.unwrap_or_else(|| lua.fail("Invalid udp address"))
}

extern "C" fn udp_send(lua: Lua) -> i32 {
    check_packed_address(lua, 2);
    let (packed, mut padded) = (lua.string(2), [0; LONGEST_PACKED_ADDRESS]);
    padded[..packed.len()].copy_from_slice(packed);
    write(lua, Route::Datagram(&padded), 3)
}

extern "C" fn udp_address(lua: Lua) -> i32 {
    let (ip, port) = check_packed_address(lua, 1);
    lua.push_owned(ip.to_string());
    lua.push_integer(port);
    2
}

/// An event's type, id and number; its data or its text; and a datagram's sender.
extern "C" fn unpack(lua: Lua) -> i32 {
    let event = lua.check_event(1);
    [event.kind, event.id, event.number].into_iter().for_each(|field| lua.push_integer(field));
    match event.data {
        Some(data) => {
            lua.push_span(data);
            lua.pop(1);
        }
        None => lua.push_bytes(event.text),
    }
    4 + i32::from(event.sender().inspect(|sender| lua.push_bytes(sender)).is_some())
}

/// A big-endian length of up to four bytes.
extern "C" fn header(lua: Lua) -> i32 {
    let bytes = lua.check_bytes(1);
    if !(1..=4).contains(&bytes.len()) {
        lua.fail([b"Invalid read ", bytes].concat());
    }
    lua.push_integer(bytes.iter().fold(0, |length, &byte| length << 8 | i64::from(byte)));
    1
}

extern "C" fn info(lua: Lua) -> i32 {
    lua.push_owned(snapshot());
    let sockets = Info::in_snapshot(lua.string(-1));
    lua.push_table(0, 0);
    for (position, socket) in (1..).zip(sockets) {
        push_info(lua, &socket);
        lua.raw_set_at(-2, position);
    }
    1
}

fn push_info(lua: Lua, socket: &Info) {
    let set_numbers = |fields: &[(&CStr, u64)]| {
        for &(name, value) in fields {
            lua.push_integer(value as i64);
            lua.set(-2, name);
        }
    };
    let kind = SOCKET_KINDS.get(socket.kind as usize).copied().unwrap_or(SOCKET_KINDS[0]);
    let is_listener = kind == c"LISTEN";
    lua.push_table(0, 0);
    lua.push_text(kind);
    lua.set(-2, c"type");
    set_numbers(&[(c"id", socket.id as u64), (c"address", socket.owner), (c"rtime", socket.read_time)]);
    if let Some(name) = CStr::from_bytes_until_nul(&socket.name).ok().filter(|name| !name.is_empty()) {
        lua.push_text(name);
        lua.set(-2, if is_listener { c"sock" } else { c"peer" });
    }
    if is_listener {
        return set_numbers(&[(c"accept", socket.read)]);
    }
    set_numbers(&[(c"read", socket.read), (c"write", socket.written)]);
    set_numbers(&[(c"wbuffer", socket.unsent as u64), (c"wtime", socket.write_time)]);
    for (name, flag) in [(c"reading", socket.reading), (c"writing", socket.writing)] {
        lua.push_bool(flag != 0);
        lua.set(-2, name);
    }
}

/// Blocks the worker, as skynet's does.
extern "C" fn resolve(lua: Lua) -> i32 {
    let found = (lua.check_text(1).to_str().unwrap_or_default(), 0).to_socket_addrs();
    let found = found.map(|found| found.map(|address| format!("{} ", address.ip())).collect::<String>());
    let is_found = found.is_ok();
    let text = found.unwrap_or_else(|error| error.to_string());
    if !is_found {
        lua.fail(text);
    }
    lua.push_owned(text);
    let addresses = lua.string(-1).trim_ascii_end().split(|&byte| byte == b' ');
    lua.push_table(0, 0);
    for (position, address) in (1..).zip(addresses) {
        lua.push_bytes(address);
        lua.raw_set_at(-2, position);
    }
    1
}
