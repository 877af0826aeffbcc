//! `socket_buffer.h`: data to send.

use crate::memory::Block;
use crate::net::Outgoing;
use std::ffi::{c_int, c_void};

/// A `malloc` block, which the core takes over even if the send fails.
pub const SOCKET_BUFFER_MEMORY: c_int = 0;
/// Refused: skynet's executable has no way to describe such an object.
pub const SOCKET_BUFFER_OBJECT: c_int = 1;
/// Stays the caller's; the core copies what it cannot send at once.
pub const SOCKET_BUFFER_RAWPOINTER: c_int = 2;

#[repr(C)]
pub struct SendBuffer {
    pub id: c_int,
    pub r#type: c_int,
    pub buffer: *const c_void,
    pub sz: usize,
}

impl SendBuffer {
    /// The form of the older send functions, where a negative size means an object.
    pub(super) fn of_block(id: c_int, buffer: *const c_void, size: c_int) -> Self {
        let r#type = if size < 0 { SOCKET_BUFFER_OBJECT } else { SOCKET_BUFFER_MEMORY };
        Self { id, r#type, buffer, sz: size as usize }
    }

    /// Takes over the buffer if its type says so. A failure is the cause.
    pub(super) unsafe fn take(&self) -> Result<Outgoing<'_>, &'static str> {
        // SAFETY: the buffer holds `sz` bytes, and the type says whose it is.
        unsafe {
            let owned = (self.r#type == SOCKET_BUFFER_MEMORY)
                .then(|| Block::from_raw(self.buffer.cast_mut(), self.sz));
            match owned {
                None if self.r#type != SOCKET_BUFFER_RAWPOINTER => {
                    Err("the buffer is neither MEMORY nor RAWPOINTER")
                }
                _ if self.sz > isize::MAX as usize => Err("the size is negative"),
                _ if self.buffer.is_null() && self.sz > 0 => Err("the buffer is NULL"),
                Some(block) => Ok(Outgoing::Owned(block)),
                None if self.sz == 0 => Ok(Outgoing::Borrowed(&[])),
                None => Ok(Outgoing::Borrowed(std::slice::from_raw_parts(self.buffer.cast(), self.sz))),
            }
        }
    }
}
