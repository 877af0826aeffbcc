//! Tells the mail that a graceful stop has caused from the mail that would flow anyway.
//!
//! What a service sends after it has been told to stop is *stop mail*, and so is whatever is sent
//! while stop mail is being read. Each such message carries a *mark*: its hops from the first.
//!
//! A response would hand the mark to whoever happened to call, and a loop of calls would keep it for
//! ever. So its reader drops the mark, unless the request was stop mail or the mark has `WAKES`.
//!
//! Protocol: `READ` is raised after the callback and before its turn ends. So if it has not moved
//! while every busy service read up to a bookmark, no stop mail was waiting or being read.

use super::context::STOPPING;
use super::lifecycle::Entered;
use super::message::{Origin, PTYPE_ERROR, PTYPE_RESPONSE};
use super::{Context, Message, registry, socket_event, stop_replies};
use crate::base::machine::thread_word;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

/// A chain of messages that is this long is taken for one that never ends. It allows half a million
/// saves that each wait for the last, and takes Lua about two seconds.
pub const MOST_HOPS: u32 = 1_000_000;
/// In a mark: a service that has not been told sent this while it read a marked request or send. That
/// is how a queue hands an item to a consumer whose call has been waiting.
const WAKES: u32 = 1 << 31;

static READ: AtomicU64 = AtomicU64::new(0);
static READ_BESIDES_TIMERS: AtomicU64 = AtomicU64::new(0);
static UNDELIVERED: AtomicUsize = AtomicUsize::new(0);
static SENT_BY_LAST_FINALIZERS: AtomicUsize = AtomicUsize::new(0);
static MET_ENDLESS_CHAIN: AtomicBool = AtomicBool::new(false);

thread_word! {
    /// What the messages that this thread sends carry; 0 unless they are stop mail.
    Mark: u32
}

#[inline(always)]
pub(super) fn mark() -> u32 {
    Mark::get()
}

/// How far the stop mail that this thread sends has come. `None` if it sends none.
#[inline(always)]
pub fn hops() -> Option<u32> {
    (mark() != 0).then(|| mark() & !WAKES)
}

fn is_answer(ptype: u8) -> bool {
    matches!(ptype, PTYPE_RESPONSE | PTYPE_ERROR)
}

/// Passes `call` a message that may be stop mail, or whose reader has been told.
#[cold]
pub(super) fn deliver(reader: &Context, message: Message, call: impl FnOnce(Message)) {
    let (mark, is_told) = (message.mark(), reader.is(STOPPING));
    let (me, source, session) = (reader.handle(), message.source, message.session);
    let marked = (mark != 0).then_some(mark & !WAKES);
    let (mut wakes, mut is_timer) = (0, false);
    let event = socket_event::view(&message).map(|(event, _)| event);
    let hops = if let Some(event) = event {
        stop_replies::claim_event(event.id, event.r#type)
    } else if message.origin() == Origin::Envelope {
        marked
    } else if !is_answer(message.ptype) {
        wakes = if is_told { 0 } else { WAKES };
        marked.inspect(|_| stop_replies::note_request(source, reader, session))
    } else if source == 0 {
        // A timer of no length is sent at once, with its mark.
        marked.or_else(|| stop_replies::claim_timer(me, session).inspect(|_| is_timer = true))
    } else {
        marked.filter(|_| stop_replies::claim_response(me, source, session) || mark & WAKES != 0)
    };
    match hops.or(is_told.then_some(0)) {
        None => match event {
            Some(event) => stop_replies::read_unmarked_event(me, event.id, || call(message)),
            None => call(message),
        },
        Some(MOST_HOPS..) => {
            MET_ENDLESS_CHAIN.store(true, Relaxed);
            call(message);
        }
        Some(hops) => with_mark((hops + 1) | wakes, is_timer, || call(message)),
    }
}

/// What `call` sends is stop mail.
pub(super) fn originate(call: impl FnOnce()) {
    with_mark(1, false, call);
}

fn with_mark(mark: u32, is_timer: bool, call: impl FnOnce()) {
    let outer = Mark::get();
    Mark::set(mark);
    call();
    Mark::set(outer);
    READ_BESIDES_TIMERS.fetch_add((!is_timer).into(), SeqCst);
    READ.fetch_add(1, SeqCst);
}

/// How much stop mail has been read.
pub fn read() -> u64 {
    READ.load(SeqCst)
}

pub fn read_besides_timers() -> u64 {
    READ_BESIDES_TIMERS.load(SeqCst)
}

pub fn take_endless_chain() -> bool {
    MET_ENDLESS_CHAIN.swap(false, Relaxed)
}

/// A message of this thread's has found no service.
#[cold]
pub fn note_refusal(ptype: u8, has_context: bool) {
    if is_answer(ptype) {
        return;
    }
    if Entered::get().is_some() && registry::is_closed() {
        // The built-in Lua layer tells the launcher of each release, and does so without a context.
        SENT_BY_LAST_FINALIZERS.fetch_add(has_context.into(), Relaxed);
    } else if mark() != 0 {
        UNDELIVERED.fetch_add(1, Relaxed);
    }
}

/// A service has exited without reading `message`. Returns the mark for the error that its sender gets.
pub(super) fn note_bounce(message: &Message) -> u32 {
    if message.mark() == 0 || is_answer(message.ptype) {
        return 0;
    }
    UNDELIVERED.fetch_add(1, Relaxed);
    message.mark() | WAKES
}

/// Stop mail whose service had exited, since the last call.
pub fn take_undelivered() -> usize {
    UNDELIVERED.swap(0, Relaxed)
}

/// Messages that finalizers sent when no service was left to read them.
pub fn sent_by_last_finalizers() -> usize {
    SENT_BY_LAST_FINALIZERS.load(Relaxed)
}
