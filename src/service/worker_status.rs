//! What a dispatching thread is doing, for those who report on it, and skynet's endless-loop
//! warning.
//!
//! Protocol: the thread stores the message's particulars before it calls the service. A reader
//! trusts them only if the thread has stood still since an earlier look, so they are at rest.

use super::trace::Recorder;
use super::{Context, Message, log, registry};
use crate::base::atomic_ref::AtomicRef;
use crate::base::os::ThreadProbe;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicU8, AtomicU32};

#[derive(Default)]
#[repr(align(128))]
pub struct WorkerStatus {
    source: AtomicU32,
    /// Only for a program that dispatches by hand. 0 between messages.
    destination: AtomicU32,
    session: AtomicI32,
    ptype: AtomicU8,
    version: AtomicU32,
    checked_version: AtomicU32,
    /// The service whose turn it is.
    context: AtomicRef<Context>,
    /// The socket that the turn last wrote to, or 0.
    pub(super) written_socket: AtomicI32,
    /// As `lifecycle::Entered`, for other threads to read.
    pub entered: AtomicRef<Context>,
    /// Set for a worker.
    pub probe: OnceLock<ThreadProbe>,
    pub(super) worker: AtomicPtr<()>,
    pub recorder: Recorder,
}

/// The message that a thread is in.
#[derive(Clone, Copy)]
pub struct Activity {
    pub context: &'static Context,
    pub source: u32,
    pub session: i32,
    pub ptype: u8,
}

impl WorkerStatus {
    #[inline(always)]
    pub(super) fn begin_turn(&self, context: &'static Context) {
        self.context.store(Some(context));
    }

    #[inline(always)]
    pub(super) fn begin_message(&self, message: &Message) {
        self.source.store(message.source, Relaxed);
        self.session.store(message.session, Relaxed);
        self.ptype.store(message.ptype, Relaxed);
        self.advance();
    }

    #[inline(always)]
    pub(super) fn end_turn(&self) {
        self.context.store(None);
    }

    #[inline(always)]
    fn advance(&self) {
        self.version.store(self.version.load(Relaxed).wrapping_add(1), Release);
    }

    /// For a program that dispatches by hand.
    pub fn trigger(&self, source: u32, destination: u32) {
        self.source.store(source, Relaxed);
        self.destination.store(destination, Relaxed);
        self.advance();
    }

    pub fn activity(&self) -> Option<Activity> {
        Some(Activity {
            context: self.context.load()?,
            source: self.source.load(Relaxed),
            session: self.session.load(Relaxed),
            ptype: self.ptype.load(Relaxed),
        })
    }

    /// For a program that dispatches by hand: warns if it is in the same message as at the last check.
    pub fn check(&self) {
        let version = self.version.load(Acquire);
        if self.checked_version.swap(version, Relaxed) == version {
            self.warn_of_endless_loop();
        }
    }

    pub fn warn_of_endless_loop(&self) {
        let (version, source) = (self.version.load(Acquire) as i32, self.source.load(Relaxed));
        let destination = self.context.load().map_or(self.destination.load(Relaxed), Context::handle);
        if destination != 0 {
            flag_endless(destination);
            log::line(
                0,
                format!(
                    "error: A message from [ :{source:08x} ] to [ :{destination:08x} ] \
                     maybe in an endless loop (version = {version})"
                ),
            );
        }
    }
}

pub fn flag_endless(handle: u32) {
    if let Some(context) = registry::peek(handle) {
        context.endless.store(true, Relaxed);
    }
}
