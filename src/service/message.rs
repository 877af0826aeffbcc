//! A message, and the types that skynet gives them.

#![allow(dead_code, reason = "some of the types are only for C")]

use super::stop_mail;
use crate::memory::Block;

pub const PTYPE_TEXT: u8 = 0;
pub const PTYPE_RESPONSE: u8 = 1;
pub const PTYPE_MULTICAST: u8 = 2;
pub const PTYPE_CLIENT: u8 = 3;
pub const PTYPE_SYSTEM: u8 = 4;
pub const PTYPE_HARBOR: u8 = 5;
pub const PTYPE_SOCKET: u8 = 6;
pub const PTYPE_ERROR: u8 = 7;
pub const PTYPE_RESERVED_QUEUE: u8 = 8;
pub const PTYPE_RESERVED_DEBUG: u8 = 9;
pub const PTYPE_RESERVED_LUA: u8 = 10;
pub const PTYPE_RESERVED_SNAX: u8 = 11;

/// Who made a message. Its type cannot say, because a service may send any type.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Service = 0,
    /// The payload is a real socket event, and counts toward the receiver's socket backlog.
    Socket,
    /// The payload is a real harbor envelope, which owns the message inside it.
    Envelope,
    /// A timer whose lateness is being measured.
    Timer,
    /// Not for the callback: shows that the receiver has read what came before.
    Bookmark,
    /// Not for the callback: the receiver exits once it has read what came before.
    Farewell,
}

pub struct Message {
    /// Private, like `origin`, which vouches for what it holds.
    payload: Block,
    pub source: u32,
    pub session: i32,
    pub ptype: u8,
    origin: Origin,
    /// For `Origin::Timer`, its deadline as a `census::stamp`. Otherwise its mark, if it is stop mail.
    pub stamp: u32,
}

impl Message {
    #[inline(always)]
    pub fn new(ptype: u8, source: u32, session: i32, payload: Block) -> Self {
        Self { payload, source, session, ptype, origin: Origin::Service, stamp: 0 }
    }

    /// A message that the running callback has asked for.
    #[inline(always)]
    pub fn sent(ptype: u8, source: u32, session: i32, payload: Block) -> Self {
        Self { payload, source, session, ptype, origin: Origin::Service, stamp: stop_mail::mark() }
    }

    /// 0 unless it is stop mail.
    pub fn mark(&self) -> u32 {
        if self.origin == Origin::Timer { 0 } else { self.stamp }
    }

    /// Of any origin that says nothing about its payload.
    #[inline(always)]
    pub fn made_by(origin: Origin, ptype: u8, session: i32) -> Self {
        assert!(!matches!(origin, Origin::Socket | Origin::Envelope));
        Self { origin, ..Self::empty(ptype, 0, session) }
    }

    /// # Safety
    /// The payload is what `origin` says.
    pub unsafe fn with_origin(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    #[inline(always)]
    pub fn with_stamp(self, stamp: u32) -> Self {
        Self { stamp, ..self }
    }

    #[inline(always)]
    pub fn origin(&self) -> Origin {
        self.origin
    }

    #[inline(always)]
    pub fn payload(&self) -> &Block {
        &self.payload
    }

    #[inline(always)]
    pub fn into_payload(self) -> Block {
        self.payload
    }

    /// A new copy to pass to a function that is not inlined. Passing the original would pin it in
    /// memory on the fast path too, where copying it about stalls the processor (measured: 25 ns).
    #[inline(always)]
    pub fn spill(self) -> Self {
        let Self { payload, source, session, ptype, origin, stamp } = self;
        Self { payload, source, session, ptype, origin, stamp }
    }

    #[inline(always)]
    pub fn empty(ptype: u8, source: u32, session: i32) -> Self {
        Self::new(ptype, source, session, Block::NULL)
    }
}
