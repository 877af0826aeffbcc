//! Messages, and who owns their bytes.

use super::core::PTYPE_SOCKET;
use super::socket::{DATA, EventHead};
use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::transmute;
use std::ptr::null_mut;

/// Borrowed bytes. Unlike a slice it can be null, and Lua code is given the pointer as it came.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    start: *mut u8,
    len: usize,
    owner: PhantomData<&'a [u8]>,
}

impl<'a> Span<'a> {
    pub const EMPTY: Self = Self { start: null_mut(), len: 0, owner: PhantomData };

    /// # Safety
    /// `start` is null, or has `len` bytes that last for `'a`.
    #[inline(always)]
    pub(super) unsafe fn new(start: *const u8, len: usize) -> Self {
        Self { start: start.cast_mut(), len, owner: PhantomData }
    }

    pub(super) fn start(self) -> *mut u8 {
        self.start
    }

    pub fn len(self) -> usize {
        self.len
    }

    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        // SAFETY: as `new` was promised.
        if self.start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(self.start, self.len) } }
    }
}

/// An owned `malloc` block, or null. It has no destructor, so that it may be live across a Lua call;
/// one that is not passed on is leaked.
#[must_use]
pub struct Block {
    pub(super) start: *mut u8,
    pub(super) len: usize,
}

impl Block {
    /// # Safety
    /// `start` is null, or a `malloc` block of at least `len` bytes that its owner has given up.
    #[inline(always)]
    pub(super) unsafe fn from_raw(start: *mut u8, len: usize) -> Self {
        Self { start, len }
    }

    pub fn into_vec(self) -> Vec<u8> {
        if self.start.is_null() || self.len == 0 {
            // SAFETY: the block is ours; an empty `Vec` would not free it.
            unsafe { libc::free(self.start.cast()) };
            return Vec::new();
        }
        // SAFETY: the block is ours, and the global allocator is `malloc`, which needs no true capacity.
        unsafe { Vec::from_raw_parts(self.start, self.len, self.len) }
    }
}

impl From<Vec<u8>> for Block {
    fn from(bytes: Vec<u8>) -> Self {
        let (start, len, capacity) = bytes.into_raw_parts();
        Self { start: if capacity == 0 { null_mut() } else { start }, len }
    }
}

#[derive(Clone, Copy)]
pub struct Message<'a> {
    pub kind: i32,
    pub session: i32,
    pub source: u32,
    pub data: Span<'a>,
}

impl Message<'_> {
    pub const NONE: Self = Self { kind: 0, session: 0, source: 0, data: Span::EMPTY };
}

/// The message that is being dispatched. It is not truly static, so it is lent only to closures.
pub struct CurrentMessage(Cell<Message<'static>>);

impl CurrentMessage {
    pub fn new() -> Self {
        Self(Cell::new(Message::NONE))
    }

    /// # Safety
    /// `dispatch` does not raise or yield. A socket event is a real one, whose data is ours.
    #[inline(always)]
    pub(super) unsafe fn during(&self, message: Message, dispatch: impl FnOnce()) {
        // SAFETY: it is taken out again before its bytes can go.
        let outer = self.0.replace(unsafe { transmute::<Message, Message<'static>>(message) });
        dispatch();
        self.0.set(outer);
    }

    /// `read` may call Lua, and may raise or yield.
    #[inline(always)]
    pub fn with<R>(&self, read: impl FnOnce(Message) -> R) -> R {
        read(self.0.get())
    }

    #[inline]
    fn data_event(&self) -> Option<EventHead> {
        let message = Some(self.0.get()).filter(|message| message.kind == PTYPE_SOCKET)?;
        let (head, _) = EventHead::split(message.data.bytes())?;
        (head.kind == DATA && !head.data.is_null()).then_some(head)
    }

    /// The socket's id, if the message brings a connection's data.
    #[inline]
    pub fn socket_with_data(&self) -> Option<i32> {
        self.data_event().map(|head| head.id)
    }

    /// Takes that data over. The message then has no bytes, so the data is taken only once.
    #[inline]
    pub fn take_socket_data(&self) -> Vec<u8> {
        let Some(head) = self.data_event() else { return Vec::new() };
        self.0.update(|message| Message { data: Span { start: null_mut(), ..message.data }, ..message });
        // SAFETY: `during` was promised a real event, and no other call can reach it now.
        unsafe { Block::from_raw(head.data, head.number as usize) }.into_vec()
    }
}
