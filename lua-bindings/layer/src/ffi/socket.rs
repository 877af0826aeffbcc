//! The core's sockets.

use super::core::{Body, Context};
use super::{Lua, Span};
use std::ffi::{CStr, c_char, c_int};
use std::ptr::null;

pub(super) const DATA: i32 = 1;
const BUFFER_GIVEN: c_int = 0;
const BUFFER_LENT: c_int = 2;

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct EventHead {
    pub kind: c_int,
    pub id: c_int,
    pub number: c_int,
    pub data: *mut u8,
}

impl EventHead {
    /// The head and the text of a `PTYPE_SOCKET` message.
    #[inline]
    pub fn split(payload: &[u8]) -> Option<(Self, &[u8])> {
        let (head, text) = payload.split_at_checked(size_of::<Self>())?;
        // SAFETY: the bytes are there, and any bits are a valid head.
        Some((unsafe { head.as_ptr().cast::<Self>().read_unaligned() }, text))
    }
}

#[repr(C)]
struct SendBuffer {
    id: c_int,
    ownership: c_int,
    start: *const u8,
    len: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Info {
    pub id: c_int,
    pub kind: c_int,
    pub owner: u64,
    pub read: u64,
    pub written: u64,
    pub read_time: u64,
    pub write_time: u64,
    pub unsent: i64,
    pub reading: u8,
    pub writing: u8,
    pub name: [u8; 128],
    next: *mut Info,
}

#[derive(Clone, Copy)]
pub enum Opener {
    Connect,
    Udp,
    UdpDial,
    UdpListen,
}

unsafe extern "C" {
    pub safe fn skynet_socket_bind(_: Context, descriptor: c_int) -> c_int;
    pub safe fn skynet_socket_close(_: Context, id: c_int);
    pub safe fn skynet_socket_shutdown(_: Context, id: c_int);
    pub safe fn skynet_socket_start(_: Context, id: c_int);
    pub safe fn skynet_socket_pause(_: Context, id: c_int);
    pub safe fn skynet_socket_nodelay(_: Context, id: c_int);
    fn skynet_socket_connect(_: Context, host: *const c_char, port: c_int) -> c_int;
    fn skynet_socket_udp(_: Context, host: *const c_char, port: c_int) -> c_int;
    fn skynet_socket_udp_dial(_: Context, host: *const c_char, port: c_int) -> c_int;
    fn skynet_socket_udp_listen(_: Context, host: *const c_char, port: c_int) -> c_int;
    fn skynet_socket_listen(_: Context, host: *const c_char, port: c_int, backlog: c_int) -> c_int;
    fn skynet_socket_udp_connect(_: Context, id: c_int, host: *const c_char, port: c_int) -> c_int;
    fn skynet_socket_sendbuffer(_: Context, _: *const SendBuffer) -> c_int;
    fn skynet_socket_sendbuffer_lowpriority(_: Context, _: *const SendBuffer) -> c_int;
    fn skynet_socket_udp_sendbuffer(_: Context, address: *const u8, _: *const SendBuffer) -> c_int;
    fn skynet_socket_udp_address(_: *const EventHead, len: *mut c_int) -> *mut u8;
    safe fn skynet_socket_info() -> *mut Info;
    fn socket_info_release(_: *mut Info);
}

pub struct Event<'a> {
    pub kind: i32,
    pub id: i32,
    pub number: i32,
    /// The receiver's to free.
    pub data: Option<Span<'a>>,
    pub text: &'a [u8],
    head: EventHead,
}

impl Lua {
    /// The payload of a `PTYPE_SOCKET` message, as [`Self::check_span`] takes it.
    pub fn check_event(&self, index: i32) -> Event<'_> {
        let Some((head, text)) = EventHead::split(self.check_span(index).bytes()) else {
            self.fail("not a socket message")
        };
        // SAFETY: Lua code vouches that the event is the core's, and that its data is not yet freed.
        let data = (!head.data.is_null()).then(|| unsafe { Span::new(head.data, head.number as usize) });
        Event { kind: head.kind, id: head.id, number: head.number, data, text, head }
    }
}

impl<'a> Event<'a> {
    /// A datagram's packed sender, which lies in its data's block.
    pub fn sender(&self) -> Option<&'a [u8]> {
        let mut len = 0;
        // SAFETY: as in `check_event`, which made the head.
        unsafe {
            let start = skynet_socket_udp_address(&self.head, &mut len);
            (!start.is_null()).then(|| Span::new(start, len as usize).bytes())
        }
    }
}

#[derive(Clone, Copy)]
pub enum Route<'a> {
    Ordinary,
    LowPriority,
    /// To a packed address.
    Datagram(&'a [u8; LONGEST_PACKED_ADDRESS]),
}

/// A family, a port and an IPv6 address.
pub const LONGEST_PACKED_ADDRESS: usize = 1 + 2 + 16;

impl Context {
    /// The new socket's id, or -1.
    pub fn open_socket(self, opener: Opener, host: Option<&CStr>, port: i32) -> i32 {
        let opener = match opener {
            Opener::Connect => skynet_socket_connect,
            Opener::Udp => skynet_socket_udp,
            Opener::UdpDial => skynet_socket_udp_dial,
            Opener::UdpListen => skynet_socket_udp_listen,
        };
        // SAFETY: each only reads the C string, and accepts null.
        unsafe { opener(self, host.map_or(null(), CStr::as_ptr), port) }
    }

    pub fn listen(self, host: &CStr, port: i32, backlog: i32) -> i32 {
        // SAFETY: it only reads the C string.
        unsafe { skynet_socket_listen(self, host.as_ptr(), port, backlog) }
    }

    pub fn set_peer(self, id: i32, host: &CStr, port: i32) -> bool {
        // SAFETY: it only reads the C string.
        unsafe { skynet_socket_udp_connect(self, id, host.as_ptr(), port) == 0 }
    }

    pub fn write(self, id: i32, route: Route, body: Body) -> bool {
        let buffer = match body {
            Body::Lent(bytes) => {
                SendBuffer { id, ownership: BUFFER_LENT, start: bytes.as_ptr(), len: bytes.len() }
            }
            Body::Given(block) => {
                SendBuffer { id, ownership: BUFFER_GIVEN, start: block.start, len: block.len }
            }
        };
        // SAFETY: the core copies what is lent, and no packed address is longer than this one.
        let result = unsafe {
            match route {
                Route::Ordinary => skynet_socket_sendbuffer(self, &buffer),
                Route::LowPriority => skynet_socket_sendbuffer_lowpriority(self, &buffer),
                Route::Datagram(address) => skynet_socket_udp_sendbuffer(self, address.as_ptr(), &buffer),
            }
        };
        result == 0
    }
}

/// The records of all sockets as plain bytes, which Lua can hold while they are read.
pub fn snapshot() -> Vec<u8> {
    let list = skynet_socket_info();
    // SAFETY: the list is ours until it is released, and the core zeroes each record, padding included.
    unsafe {
        let records = std::iter::successors(list.as_ref(), |info| info.next.as_ref());
        let spans = records.map(|info| Span::new((&raw const *info).cast(), size_of::<Info>()));
        let bytes = spans.flat_map(Span::bytes).copied().collect();
        socket_info_release(list);
        bytes
    }
}

impl Info {
    pub fn in_snapshot(bytes: &[u8]) -> impl Iterator<Item = Self> {
        // SAFETY: each chunk is large enough, and any bits are a valid record.
        bytes
            .chunks_exact(size_of::<Self>())
            .map(|record| unsafe { record.as_ptr().cast::<Self>().read_unaligned() })
    }
}
