//! What stop mail has asked for: a response, a short timer, or a reply on an outgoing connection.
//! When that comes it is stop mail too. Timers and socket events carry no mark, so it is kept here.
//!
//! A client may queue a save behind a request that is no stop mail, and write it only when that one's
//! reply has come. So for a while after a service has read stop mail, what it writes to a connection
//! as it reads from that same connection counts as marked too.
//!
//! Protocol: an entry is made, and its service's `FOLLOWED` bit set, before the timer is set or the
//! data is written, so the reader finds both. It is claimed inside the reader's turn. So a sweep
//! that first finds nothing awaited, and then looks for busy services, misses none.

use super::context::{FOLLOWED, STOPPING};
use super::socket_event::{SKYNET_SOCKET_TYPE_CONNECT, SKYNET_SOCKET_TYPE_WARNING};
use super::{Context, registry, stop_mail};
use crate::base::clock::{self, MILLISECOND};
use crate::base::machine::thread_word;
use parking_lot::Mutex;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;

/// A longer timer is taken for a timeout or a schedule, and not for a pause in the work. Guessed.
const LONGEST_TIMER: u64 = 100 * MILLISECOND;

#[derive(Clone, Copy, PartialEq)]
pub enum Awaits {
    Connection,
    Reply,
}

struct Connection {
    owner: u32,
    hops: u32,
    /// Of the last marked write, by `clock::real_uptime`.
    written_at: u64,
    /// `None` once a reply has begun. Its later parts are marked, but not waited for.
    awaits: Option<Awaits>,
}

/// The caller, the responder and the session. Sessions are unique only for one caller.
static REQUESTS: Mutex<BTreeSet<(u32, u32, i32)>> = Mutex::new(BTreeSet::new());
/// Hops, by service and session.
static TIMERS: Mutex<BTreeMap<(u32, i32), u32>> = Mutex::new(BTreeMap::new());
static CONNECTIONS: Mutex<BTreeMap<i32, Connection>> = Mutex::new(BTreeMap::new());
/// When each service that has not been told last read a marked request or send.
static ENTRUSTED: Mutex<BTreeMap<u32, u64>> = Mutex::new(BTreeMap::new());

thread_word! {
    /// The socket whose unmarked event an entrusted service is reading on this thread, or 0.
    ReadingFrom: u32
}

fn living(handle: u32) -> Option<&'static Context> {
    registry::peek(handle).filter(|context| !context.is_retired())
}

/// A send has session 0.
pub(super) fn note_request(caller: u32, responder: &Context, session: i32) {
    if session != 0 {
        REQUESTS.lock().insert((caller, responder.handle(), session));
    }
    if !responder.is(STOPPING) {
        responder.special.fetch_or(FOLLOWED, Relaxed);
        ENTRUSTED.lock().insert(responder.handle(), clock::real_uptime());
    }
}

/// Whether its request was stop mail.
pub(super) fn claim_response(caller: u32, responder: u32, session: i32) -> bool {
    REQUESTS.lock().remove(&(caller, responder, session))
}

/// A service that has been told needs no entry: the stop waits for its exit.
#[cold]
pub fn note_timer(handle: u32, session: i32, span: u64, hops: u32) {
    if let Some(context) = living(handle).filter(|context| span <= LONGEST_TIMER && !context.is(STOPPING)) {
        context.special.fetch_or(FOLLOWED, Relaxed);
        TIMERS.lock().insert((handle, session), hops);
    }
}

pub(super) fn claim_timer(handle: u32, session: i32) -> Option<u32> {
    TIMERS.lock().remove(&(handle, session))
}

pub(super) fn read_unmarked_event(reader: u32, id: i32, call: impl FnOnce()) {
    let outer = ReadingFrom::get();
    ReadingFrom::set(if ENTRUSTED.lock().contains_key(&reader) { id as u32 } else { 0 });
    call();
    ReadingFrom::set(outer);
}

/// This thread is about to open, or to write to, an outgoing connection.
#[inline(always)]
pub fn use_connection(id: i32, owner: u32, awaits: Awaits) {
    if let Some(hops) = stop_mail::hops().or((ReadingFrom::get() == id as u32).then_some(1)) {
        note_connection(id, owner, awaits, hops);
    }
}

/// The harbor's links are left out, because what comes on them is the other nodes' own traffic.
#[cold]
fn note_connection(id: i32, owner: u32, awaits: Awaits, hops: u32) {
    if let Some(context) = living(owner).filter(|context| !context.reserved.load(Relaxed)) {
        context.special.fetch_or(FOLLOWED, Relaxed);
        let connection = Connection { owner, hops, written_at: clock::real_uptime(), awaits: Some(awaits) };
        CONNECTIONS.lock().insert(id, connection);
    }
}

pub(super) fn claim_event(id: i32, event_type: c_int) -> Option<u32> {
    let mut connections = CONNECTIONS.lock();
    let connection = connections.get_mut(&id)?;
    connection.awaits.take_if(|awaits| match event_type {
        SKYNET_SOCKET_TYPE_WARNING => false,
        SKYNET_SOCKET_TYPE_CONNECT => *awaits == Awaits::Connection,
        _ => true,
    });
    Some(connection.hops)
}

/// The living services that wait for a timer or a reply, once for each. Forgets those that have gone.
pub fn awaiting() -> Vec<&'static Context> {
    let (mut timers, mut connections) = (TIMERS.lock(), CONNECTIONS.lock());
    timers.retain(|&(handle, _), _| living(handle).is_some());
    connections.retain(|_, connection| living(connection.owner).is_some());
    let owners = connections.values().filter_map(|connection| connection.awaits.and(Some(connection.owner)));
    timers.keys().map(|&(handle, _)| handle).chain(owners).filter_map(living).collect()
}

/// Stops following the connections that were last written before `time`. Returns the owners of
/// those that had no reply.
pub fn give_up_connections(time: u64) -> Vec<&'static Context> {
    ENTRUSTED.lock().retain(|_, &mut read_at| read_at >= time);
    let mut connections = CONNECTIONS.lock();
    let old = connections.extract_if(.., |_, connection| connection.written_at < time);
    old.filter_map(|(_, connection)| connection.awaits.and(living(connection.owner))).collect()
}

/// Stops following the timers that are set now. Returns their services.
pub fn give_up_timers() -> Vec<&'static Context> {
    std::mem::take(&mut *TIMERS.lock()).into_keys().filter_map(|(handle, _)| living(handle)).collect()
}

pub fn forget_requests_of_the_dead() {
    REQUESTS.lock().retain(|&(caller, ..)| living(caller).is_some());
}
