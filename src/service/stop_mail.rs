//! Tells the mail that a graceful stop has caused from the mail that would flow anyway.
//!
//! What a service sends after it has been told to stop is *stop mail*, and so is whatever is sent
//! while stop mail is being read. Each such message carries how many hops it is from the first.
//!
//! Protocol: `READ` is raised after the callback and before its turn ends. So if it has not moved
//! while every busy service read up to a bookmark, no stop mail was waiting or being read.

use crate::base::machine::thread_word;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

/// A chain of messages that is this long is taken for one that never ends. It allows half a million
/// saves that each wait for the last, and takes Lua about two seconds.
pub const MOST_HOPS: u32 = 1_000_000;

static READ: AtomicU64 = AtomicU64::new(0);
static UNDELIVERED: AtomicUsize = AtomicUsize::new(0);
static MET_ENDLESS_CHAIN: AtomicBool = AtomicBool::new(false);

thread_word! {
    /// What the messages that this thread sends carry; 0 unless they are stop mail.
    Hops: u32
}

#[inline(always)]
pub(super) fn hops() -> u32 {
    Hops::get()
}

/// Runs `call` for a message that has come `hops` hops. What it sends is stop mail.
pub(super) fn pass_on(hops: u32, call: impl FnOnce()) {
    if hops >= MOST_HOPS {
        MET_ENDLESS_CHAIN.store(true, Relaxed);
        return call();
    }
    let outer = Hops::get();
    Hops::set(hops + 1);
    call();
    Hops::set(outer);
    READ.fetch_add(1, SeqCst);
}

/// How much stop mail has been read.
pub fn read() -> u64 {
    READ.load(SeqCst)
}

pub fn take_endless_chain() -> bool {
    MET_ENDLESS_CHAIN.swap(false, Relaxed)
}

/// A message of this thread's has found no service.
#[cold]
pub fn note_refusal() {
    note_undelivered(hops());
}

pub(super) fn note_undelivered(hops: u32) {
    if hops > 0 {
        UNDELIVERED.fetch_add(1, Relaxed);
    }
}

/// Stop mail whose service had exited, since the last call.
pub fn take_undelivered() -> usize {
    UNDELIVERED.swap(0, Relaxed)
}
