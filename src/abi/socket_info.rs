//! `socket_info.h`: a snapshot of the sockets.

use crate::base::dialect::{self, SKYNET_DIALECT_SHORT_SOCKET_INFO};
use crate::memory::{Block, heap};
use crate::net::{Info, InfoType};
use std::ffi::{c_char, c_int};
use std::mem::offset_of;

#[allow(dead_code, reason = "for C")]
pub const SOCKET_INFO_UNKNOWN: c_int = 0;
pub const SOCKET_INFO_LISTEN: c_int = 1;
pub const SOCKET_INFO_TCP: c_int = 2;
pub const SOCKET_INFO_UDP: c_int = 3;
pub const SOCKET_INFO_BIND: c_int = 4;
pub const SOCKET_INFO_CLOSING: c_int = 5;

/// `opaque` is the owner's handle, and the times are `skynet_now` ticks. A listener's `read` counts
/// connections, and its `name` is its own address; any other `name` is the peer's.
#[repr(C)]
pub struct SocketInfo {
    pub id: c_int,
    pub r#type: c_int,
    pub opaque: u64,
    pub read: u64,
    pub write: u64,
    pub rtime: u64,
    pub wtime: u64,
    pub wbuffer: i64,
    pub reading: u8,
    pub writing: u8,
    pub name: [c_char; 128],
    pub next: *mut SocketInfo,
}

const NAME_BYTES: usize = 128;

/// Where `name` and `next` are. In the older layout `name` starts where `reading` is now.
fn offsets() -> (usize, usize) {
    match dialect::has(SKYNET_DIALECT_SHORT_SOCKET_INFO) {
        true => (offset_of!(SocketInfo, reading), offset_of!(SocketInfo, reading) + NAME_BYTES),
        false => (offset_of!(SocketInfo, name), offset_of!(SocketInfo, next)),
    }
}

/// Puts an entry for `info` in front of the list `last`.
pub(super) fn prepend(last: *mut SocketInfo, info: Info) -> *mut SocketInfo {
    let (name_at, _) = offsets();
    let name = &info.name.as_bytes()[..info.name.len().min(NAME_BYTES - 1)];
    let entry = socket_info_create(last);
    // SAFETY: the entry is fresh and zeroed, and the name leaves its field's last zero.
    unsafe {
        let fields = &mut *entry;
        fields.id = info.id;
        fields.r#type = match info.info_type {
            InfoType::Listener => SOCKET_INFO_LISTEN,
            InfoType::Tcp => SOCKET_INFO_TCP,
            InfoType::Udp => SOCKET_INFO_UDP,
            InfoType::Bound => SOCKET_INFO_BIND,
            InfoType::Closing => SOCKET_INFO_CLOSING,
        };
        fields.opaque = info.owner.into();
        (fields.read, fields.rtime) = (info.received.amount, info.received.time);
        (fields.write, fields.wtime) = (info.sent.amount, info.sent.time);
        fields.wbuffer = info.unsent as i64;
        if name_at == offset_of!(SocketInfo, name) {
            (fields.reading, fields.writing) = (info.reading.into(), (info.unsent > 0).into());
        }
        entry.cast::<u8>().add(name_at).copy_from(name.as_ptr(), name.len());
    }
    entry
}

/// Puts a zeroed entry in front of the list `last`, which may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn socket_info_create(last: *mut SocketInfo) -> *mut SocketInfo {
    let mut bytes = [0; size_of::<SocketInfo>()];
    bytes[offsets().1..][..size_of::<usize>()].copy_from_slice(&last.expose_provenance().to_ne_bytes());
    Block::copy_of(&bytes).into_raw().cast()
}

/// Frees a whole list. NULL is an empty one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn socket_info_release(mut list: *mut SocketInfo) {
    while !list.is_null() {
        // SAFETY: each entry is a block from `socket_info_create`, read before it is freed.
        unsafe {
            let next = list.byte_add(offsets().1).cast::<*mut SocketInfo>().read();
            heap::free(std::mem::replace(&mut list, next).cast());
        }
    }
}
