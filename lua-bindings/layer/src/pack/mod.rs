//! The wire format of `skynet.pack`.
//!
//! Each value starts with a byte that has its kind in the low three bits and a detail in the rest.
//! Numbers are in the machine's byte order. A table is its array items, then pairs, then a nil.

mod read;
mod write;

pub use read::unpack_bytes;
pub use write::{command_for, with_packed};

use crate::ffi::{Body, Function, Lua};
use std::ffi::CStr;

const NIL: u8 = 0;
/// The detail is the value.
const BOOLEAN: u8 = 1;
/// The detail is one of the widths below.
const NUMBER: u8 = 2;
const POINTER: u8 = 3;
/// The detail is the length.
const SHORT_STRING: u8 = 4;
/// The detail is the width of the length that follows: `U16` or `I32`.
const LONG_STRING: u8 = 5;
/// The detail is the number of array items; at `LARGEST_DETAIL`, that number follows as a value.
const TABLE: u8 = 6;

const ZERO: u8 = 0;
const U8: u8 = 1;
const U16: u8 = 2;
const I32: u8 = 4;
const I64: u8 = 6;
const F64: u8 = 8;

const KIND_BITS: u8 = 3;
const LARGEST_DETAIL: u8 = 31;
/// As in skynet: how many tables may enclose a value.
const DEEPEST: u32 = 32;

pub const FUNCTIONS: &[(&CStr, Function)] = &[
    (c"pack", pack),
    (c"packstring", packstring),
    (c"unpack", unpack),
    (c"tostring", tostring),
    (c"trash", trash),
];

fn into_vec(body: Body) -> Vec<u8> {
    match body {
        Body::Lent(bytes) => bytes.to_vec(),
        Body::Given(block) => block.into_vec(),
    }
}

pub extern "C" fn pack(lua: Lua) -> i32 {
    lua.push_block(with_packed(lua, 1, into_vec).into());
    2
}

extern "C" fn packstring(lua: Lua) -> i32 {
    lua.push_owned(with_packed(lua, 1, into_vec));
    1
}

pub extern "C" fn unpack(lua: Lua) -> i32 {
    if lua.is_absent(1) { 0 } else { unpack_bytes(lua, lua.check_span(1).bytes()) }
}

extern "C" fn tostring(lua: Lua) -> i32 {
    if lua.is_absent(1) {
        return 0;
    }
    lua.push_bytes(lua.check_span(1).bytes());
    1
}

pub extern "C" fn trash(lua: Lua) -> i32 {
    lua.check_body(1).discard();
    0
}
