//! The services that have asked, with ONSTOP, to be told before the node stops.

use super::context::STOPPING;
use super::message::PTYPE_SYSTEM;
use super::{Context, Message, send};
use crate::memory::Block;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

struct Registration {
    context: &'static Context,
    /// `None` once it has been told.
    phase: Option<i32>,
}

struct Awaited {
    /// Each stays until its `_release` has returned.
    services: BTreeMap<u32, Registration>,
    /// The highest that has been told.
    phase: Option<i32>,
}

static AWAITED: Mutex<Awaited> = Mutex::new(Awaited { services: BTreeMap::new(), phase: None });

/// Asking again changes the phase. A service whose phase has come is told at once.
pub fn register(context: &'static Context, phase: i32) {
    context.awaited.store(true, Relaxed);
    let mut awaited = AWAITED.lock();
    let new = Registration { context, phase: Some(phase) };
    awaited.services.entry(context.handle()).or_insert(new).phase.iter_mut().for_each(|old| *old = phase);
    if let Some(current) = awaited.phase {
        awaited.tell_up_to(current);
    }
}

pub(super) fn forget(handle: u32) {
    AWAITED.lock().services.remove(&handle);
}

impl Awaited {
    fn tell_up_to(&mut self, phase: i32) {
        self.phase = Some(phase);
        for (&handle, service) in &mut self.services {
            if service.phase.take_if(|own| *own <= phase).is_some() {
                service.context.special.fetch_or(STOPPING, Relaxed);
                // One that has exited already needs no telling.
                let _ = send::post(handle, Message::new(PTYPE_SYSTEM, 0, 0, Block::copy_of(b"stop")));
            }
        }
    }
}

/// Tells the lowest phase that is left, unless a service that has been told is still there.
/// Returns the phase to wait for, or `None` if nobody is left.
pub fn advance() -> Option<i32> {
    let mut awaited = AWAITED.lock();
    if let Some(next) = awaited.services.values().map(|service| service.phase).min()? {
        awaited.tell_up_to(next);
    }
    awaited.phase
}

/// `None` unless a graceful stop is under way.
pub fn phase() -> Option<i32> {
    AWAITED.lock().phase
}

/// Whether `holds` for any that has been told and is still there.
pub fn any_told(holds: impl Fn(&Context) -> bool) -> bool {
    AWAITED.lock().services.values().any(|service| service.phase.is_none() && holds(service.context))
}

/// Those that have been told and are still there, and how many are yet to be told.
pub fn remaining() -> (Vec<&'static Context>, usize) {
    let awaited = AWAITED.lock();
    let told = awaited.services.values().filter(|service| service.phase.is_none());
    let told: Vec<_> = told.map(|service| service.context).collect();
    let untold = awaited.services.len() - told.len();
    (told, untold)
}
