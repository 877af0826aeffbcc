//! The services that have asked, with ONSTOP, to be told before the node stops.
//!
//! Protocol: a service's state and its `STOPPING` bit change together, under `AWAITED`.

use super::context::STOPPING;
use super::message::PTYPE_SYSTEM;
use super::{Context, Message, send};
use crate::memory::Block;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

/// In the order in which the stop attends to them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Told,
    Untold {
        phase: i32,
    },
    /// It was told, and the stop has gone on without it.
    LeftBehind,
}

struct Registration {
    context: &'static Context,
    state: State,
}

struct Awaited {
    /// Each stays until its `_release` has returned.
    services: BTreeMap<u32, Registration>,
    /// The highest that has been told.
    phase: Option<i32>,
}

static AWAITED: Mutex<Awaited> = Mutex::new(Awaited { services: BTreeMap::new(), phase: None });

impl Registration {
    fn enter(&mut self, state: State) {
        self.state = state;
        if state == State::Told {
            self.context.special.fetch_or(STOPPING, Relaxed);
            let stop = Message::new(PTYPE_SYSTEM, 0, 0, Block::copy_of(b"stop"));
            // One that has exited already needs no telling.
            let _ = send::post(self.context.handle(), stop);
        } else {
            self.context.special.fetch_and(!STOPPING, Relaxed);
        }
    }
}

/// Asking again changes the phase. A service whose phase has come is told at once, unless it has
/// been. One that has been told, and asks for a later phase, is told again then.
pub fn register(context: &'static Context, phase: i32) {
    context.awaited.store(true, Relaxed);
    let mut awaited = AWAITED.lock();
    let (has_come, state) = (awaited.phase >= Some(phase), State::Untold { phase });
    let service = awaited.services.entry(context.handle()).or_insert(Registration { context, state });
    match service.state {
        _ if !has_come => service.enter(state),
        State::Untold { .. } => service.enter(State::Told),
        State::Told | State::LeftBehind => {}
    }
}

pub(super) fn forget(handle: u32) {
    AWAITED.lock().services.remove(&handle);
}

/// Tells the lowest phase that is left, unless a service that has been told is still there.
/// Returns the phase to wait for, or `None` if nobody is left.
pub fn advance() -> Option<i32> {
    let mut awaited = AWAITED.lock();
    match awaited.services.values().map(|service| service.state).min()? {
        State::Told => {}
        next @ State::Untold { phase } => {
            awaited.phase = Some(phase);
            let due = awaited.services.values_mut().filter(|service| service.state == next);
            due.for_each(|service| service.enter(State::Told));
        }
        State::LeftBehind => return None,
    }
    awaited.phase
}

/// Waits no more for those that have been told, and returns them.
pub fn leave_behind() -> Vec<&'static Context> {
    let mut awaited = AWAITED.lock();
    let told = awaited.services.values_mut().filter(|service| service.state == State::Told);
    told.map(|service| {
        service.enter(State::LeftBehind);
        service.context
    })
    .collect()
}

/// `None` unless a graceful stop is under way.
pub fn phase() -> Option<i32> {
    AWAITED.lock().phase
}

/// Whether `holds` for any that has been told and is still there.
pub fn any_told(holds: impl Fn(&Context) -> bool) -> bool {
    AWAITED.lock().services.values().any(|service| service.state == State::Told && holds(service.context))
}

/// Those that have been told and are still there.
pub fn told() -> Vec<&'static Context> {
    let awaited = AWAITED.lock();
    let told = awaited.services.values().filter(|service| service.state == State::Told);
    told.map(|service| service.context).collect()
}

/// How many are yet to be told.
pub fn untold() -> usize {
    AWAITED.lock().services.values().filter(|service| matches!(service.state, State::Untold { .. })).count()
}
