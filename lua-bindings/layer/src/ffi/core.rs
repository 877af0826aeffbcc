//! The core's messages, commands and log.

use super::message::Block;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};

pub const PTYPE_TEXT: i32 = 0;
pub const PTYPE_RESPONSE: i32 = 1;
pub const PTYPE_SYSTEM: i32 = 4;
pub const PTYPE_SOCKET: i32 = 6;
pub const PTYPE_ERROR: i32 = 7;
pub const PTYPE_DEBUG: i32 = 9;
pub const PTYPE_LUA: i32 = 10;
const PTYPE_TAG_DONTCOPY: i32 = 0x10000;
const TOO_LARGE: c_int = -2;

unsafe extern "C" {
    fn skynet_send(
        _: Context,
        from: u32,
        to: u32,
        kind: c_int,
        session: c_int,
        _: *const u8,
        _: usize,
    ) -> c_int;
    fn skynet_sendname(
        _: Context,
        from: u32,
        to: *const c_char,
        kind: c_int,
        session: c_int,
        _: *const u8,
        _: usize,
    ) -> c_int;
    fn skynet_command(_: Context, command: *const c_char, parameter: *const c_char) -> *const c_char;
    fn skynet_queryname(_: Context, name: *const c_char) -> u32;
    fn skynet_isremote(_: Context, handle: u32, harbor: *mut c_int) -> c_int;
    fn skynet_error(_: Context, format: *const c_char, ...);
    fn skynet_getenv(key: *const c_char) -> *const c_char;
    safe fn skynet_context_handle(_: Context) -> u32;
    safe fn skynet_context_newsession(_: Context) -> c_int;
    pub safe fn skynet_now() -> u64;
}

/// What to send.
pub enum Body<'a> {
    Lent(&'a [u8]),
    /// The send frees it even if it fails.
    Given(Block),
}

impl Body<'_> {
    pub const EMPTY: Self = Self::Lent(&[]);

    pub fn discard(self) {
        if let Self::Given(block) = self {
            block.into_vec();
        }
    }
}

#[derive(Clone, Copy)]
pub enum Address<'a> {
    Handle(u32),
    Name(&'a CStr),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sent {
    Yes,
    NoSuchService,
    TooLarge,
}

/// A service's `struct skynet_context`, which outlives everything that holds one here.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Context(pub(super) *mut c_void);

impl Context {
    /// For a send that names its source.
    pub const NOBODY: Self = Self(null_mut());

    pub fn handle(self) -> u32 {
        skynet_context_handle(self)
    }

    pub fn new_session(self) -> i32 {
        skynet_context_newsession(self)
    }

    #[inline]
    pub fn send(self, from: u32, to: Address, kind: i32, session: i32, body: Body) -> Sent {
        // The body alone says who frees the bytes.
        let kind = kind & !PTYPE_TAG_DONTCOPY;
        let (kind, start, len) = match body {
            Body::Lent([]) => (kind, null(), 0),
            Body::Lent(bytes) => (kind, bytes.as_ptr(), bytes.len()),
            Body::Given(block) => (kind | PTYPE_TAG_DONTCOPY, block.start.cast_const(), block.len),
        };
        // SAFETY: the core copies lent bytes and the name before it returns, and a block is ours to give.
        let result = unsafe {
            match to {
                Address::Handle(to) => skynet_send(self, from, to, kind, session, start, len),
                Address::Name(to) => skynet_sendname(self, from, to.as_ptr(), kind, session, start, len),
            }
        };
        match result {
            0.. => Sent::Yes,
            TOO_LARGE => Sent::TooLarge,
            _ => Sent::NoSuchService,
        }
    }

    /// Runs a command, and gives a copy of its answer.
    pub fn command(self, command: &CStr, parameter: Option<&CStr>) -> Option<CString> {
        // SAFETY: the answer is copied at once.
        unsafe { self.borrow_answer(command, parameter) }.map(CString::from)
    }

    /// The same with no allocation, for a command that answers with an integer.
    #[inline]
    pub fn integer_command(self, command: &CStr, parameter: Option<&CStr>) -> Option<i64> {
        // SAFETY: the answer is parsed at once.
        unsafe { self.borrow_answer(command, parameter) }?.to_str().ok()?.parse().ok()
    }

    /// # Safety
    /// The answer is not used after this service's next command.
    #[inline]
    unsafe fn borrow_answer<'a>(self, command: &CStr, parameter: Option<&CStr>) -> Option<&'a CStr> {
        // SAFETY: C strings go in, and a C string or null comes out.
        unsafe {
            optional_text(skynet_command(self, command.as_ptr(), parameter.map_or(null(), CStr::as_ptr)))
        }
    }

    /// The handle of `:hex` or `.name`.
    pub fn find(self, name: &CStr) -> Option<u32> {
        // SAFETY: it only reads the C string.
        Some(unsafe { skynet_queryname(self, name.as_ptr()) }).filter(|&handle| handle != 0)
    }

    /// A handle's harbor, and whether that is another node.
    pub fn harbor_of(self, handle: u32) -> (i32, bool) {
        let mut harbor = 0;
        // SAFETY: it writes one int.
        let remote = unsafe { skynet_isremote(self, handle, &mut harbor) };
        (harbor, remote != 0)
    }

    pub fn log(self, line: impl AsRef<[u8]>) {
        let line = line.as_ref();
        let len = c_int::try_from(line.len()).unwrap_or(c_int::MAX);
        // SAFETY: to the core, this format means a length and that many bytes.
        unsafe { skynet_error(self, c"%*s".as_ptr(), len, line.as_ptr()) }
    }
}

pub fn setting(key: &CStr) -> Option<&'static CStr> {
    // SAFETY: a setting's value lasts as long as the process.
    unsafe { optional_text(skynet_getenv(key.as_ptr())) }
}

/// Nanoseconds on the system's monotonic clock.
pub fn monotonic_time() -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes one timespec.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

/// # Safety
/// `text` is null, or a C string that lasts for `'a`.
pub(super) unsafe fn optional_text<'a>(text: *const c_char) -> Option<&'a CStr> {
    // SAFETY: as the caller promises.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
}
