//! One service's state: C's `struct skynet_context`, and also its `struct message_queue`.
//!
//! A context is never freed, only reused, so `&'static Context` is always safe to follow. Its
//! mailbox decides whether it is still the service that the holder meant.

use super::Message;
use super::kind::Kind;
use super::module::{Callback, Instance, Module};
use crate::memory::lua_bytes;
use crate::sched::{Habit, Mailbox};
use parking_lot::Mutex;
use std::ffi::c_char;
use std::fs::File;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicIsize, AtomicU8, AtomicU32, AtomicU64, AtomicUsize};

/// Holds the longest result, a 64-bit count, with its NUL.
const RESULT_BYTES: usize = 22;

/// Bits of `Context::special`. Each takes the service's messages off the fast path.
pub(super) const MESSAGE_LOG: u8 = 1;
pub(super) const STOPPING: u8 = 2;
/// A timer or a socket event of its may be stop mail.
pub(super) const FOLLOWED: u8 = 4;

/// Bits of `Context::halt`. Each ends a running turn after its current message.
const RETIRED: u8 = 1;
const CUT_SHORT: u8 = 2;

/// Laid out so that a send and a one-message turn touch only the first two cache lines. Fields without a lock
/// are written by one thread at a time: the one whose turn it is.
#[derive(Default)]
#[repr(C, align(64))]
pub struct Context {
    pub(super) mailbox: Mailbox<Message>,
    pub(super) callback: Callback,
    pub(super) dispatched: AtomicU64,
    pub(super) handle: AtomicU32,
    pub(super) habit: Habit,
    halt: AtomicU8,
    pub(super) special: AtomicU8,
    pub(super) endless: AtomicBool,
    /// It has owned a listener or a UDP socket, so the network layer wants to know of its exit. Used under
    /// the lock of `details`.
    pub(super) reports_exit: AtomicBool,
    /// In nanoseconds.
    pub(super) cpu: AtomicU64,

    lua_bytes: AtomicIsize,
    last_session: AtomicI32,
    /// Messages that the running turn has taken and not yet read.
    pub(super) unread: AtomicU32,
    /// Bytes of socket events that are waiting.
    pub(super) socket_backlog: AtomicUsize,
    last_timer: AtomicU64,
    result: [AtomicU8; RESULT_BYTES],
    /// Left out of the count of living services.
    pub(super) reserved: AtomicBool,
    /// Has given the ONSTOP command.
    pub(super) awaited: AtomicBool,
    pub(super) details: Mutex<Details>,
}

/// What no ordinary message needs.
#[derive(Default)]
pub struct Details {
    /// `None` for a queue that was made without a service.
    pub module: Option<&'static Module>,
    /// Until its release. The launch and SIGNAL share it while they call it.
    pub instance: Option<Arc<Instance>>,
    pub message_log: Option<Arc<File>>,
    /// What followed the module's name at the launch.
    pub argument: Box<[u8]>,
    /// Found when it is first asked for.
    pub kind: Option<&'static Kind>,
    /// The messages and processor time that have been added to its kind.
    pub harvested: (u64, u64),
}

impl Context {
    /// Prepares a reused context for a new life.
    pub(super) fn reset(&self, handle: u32, details: Details) {
        self.handle.store(handle, Relaxed);
        self.callback.clear();
        self.last_session.store(0, Relaxed);
        self.cpu.store(0, Relaxed);
        self.lua_bytes.store(0, Relaxed);
        self.dispatched.store(0, Relaxed);
        self.special.store(0, Relaxed);
        self.halt.store(0, Relaxed);
        for flag in [&self.endless, &self.reserved, &self.awaited, &self.reports_exit] {
            flag.store(false, Relaxed);
        }
        self.habit.forget();
        *self.details.lock() = details;
    }

    #[inline(always)]
    pub fn handle(&self) -> u32 {
        self.handle.load(Relaxed)
    }

    /// Runs the service's own code, and counts what Lua allocates in it.
    #[inline(always)]
    pub(super) fn counting_lua<R>(&self, run: impl FnOnce() -> R) -> R {
        let (result, gained) = lua_bytes::measure(run);
        self.add_lua_bytes(gained);
        result
    }

    #[inline(always)]
    pub(super) fn add_lua_bytes(&self, gained: isize) {
        if gained != 0 {
            self.lua_bytes.store(self.lua_bytes.load(Relaxed).wrapping_add(gained), Relaxed);
        }
    }

    /// As of the end of its last turn.
    pub fn lua_bytes(&self) -> usize {
        self.lua_bytes.load(Relaxed).max(0) as usize
    }

    pub fn callback(&self) -> &Callback {
        &self.callback
    }

    pub fn is_service(&self) -> bool {
        self.details.lock().module.is_some()
    }

    pub fn instance(&self) -> Option<Arc<Instance>> {
        self.details.lock().instance.clone()
    }

    /// 1, 2, ... `i32::MAX`, 1, ... Atomic, because a service's own threads may send too.
    #[inline]
    pub fn new_session(&self) -> i32 {
        let next = |last: i32| last.checked_add(1).unwrap_or(1);
        next(self.last_session.update(Relaxed, Relaxed, next))
    }

    /// A number for a timer: `least` or more, and above that of the service's last one.
    #[inline]
    pub fn number_timer(&self, least: u64) -> u64 {
        let next = |last: u64| least.max(last + 1);
        next(self.last_timer.update(Relaxed, Relaxed, next))
    }

    pub fn waiting_messages(&self) -> usize {
        self.mailbox.len() + self.unread.load(Relaxed) as usize
    }

    /// Waiting for a worker.
    pub fn is_queued(&self) -> bool {
        self.mailbox.is_queued()
    }

    /// Neither waiting for a worker nor running.
    pub fn is_idle(&self) -> bool {
        self.mailbox.is_idle()
    }

    /// It has exited, though its `_release` may be yet to come.
    pub fn is_retired(&self) -> bool {
        self.halt.load(Relaxed) & RETIRED != 0
    }

    pub(super) fn mark_retired(&self) {
        self.halt.fetch_or(RETIRED, Relaxed);
    }

    /// If the running turn has no further message, it is the next long turn that ends early.
    pub(super) fn cut_turn_short(&self) {
        self.halt.fetch_or(CUT_SHORT, Relaxed);
    }

    /// Asked between the messages of a turn.
    #[inline(always)]
    pub(super) fn must_end_turn(&self) -> bool {
        self.halt.load(Relaxed) != 0 && self.halt.fetch_and(!CUT_SHORT, Relaxed) != 0
    }

    pub(super) fn is(&self, special: u8) -> bool {
        self.special.load(Relaxed) & special != 0
    }

    pub fn dispatched_messages(&self) -> u64 {
        self.dispatched.load(Relaxed)
    }

    pub fn cpu_nanoseconds(&self) -> u64 {
        self.cpu.load(Relaxed)
    }

    /// Whether the service has been flagged as endless since the last call.
    pub fn take_endless(&self) -> bool {
        self.endless.swap(false, Relaxed)
    }

    pub fn format_result(&self, text: std::fmt::Arguments) -> *const c_char {
        let mut bytes = [0; RESULT_BYTES];
        // No result is that long.
        let _ = (&mut bytes[..]).write_fmt(text);
        self.set_result(&bytes)
    }

    /// Stores a command's result, and returns it as a C string that lasts until the next.
    #[inline]
    pub fn set_result(&self, text: &[u8]) -> *const c_char {
        let text = &text[..text.len().min(RESULT_BYTES - 1)];
        self.result.iter().zip(text).for_each(|(cell, &byte)| cell.store(byte, Relaxed));
        self.result[text.len()].store(0, Relaxed);
        self.result.as_ptr().cast()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sessions_wrap_to_one() {
        let context = Context::default();
        assert_eq!(context.new_session(), 1);
        context.last_session.store(i32::MAX - 1, Relaxed);
        let sessions = [(); 3].map(|()| context.new_session());
        assert_eq!(sessions, [i32::MAX, 1, 2]);
    }

    #[test]
    fn the_message_path_fits_two_cache_lines() {
        assert!(std::mem::offset_of!(Context, cpu) + 8 <= 128 && size_of::<Context>() <= 256);
    }
}
