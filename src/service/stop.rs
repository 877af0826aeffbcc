//! The services that have asked, with ONSTOP, to be told before the node stops.

use super::message::PTYPE_SYSTEM;
use super::{Context, Message, send};
use crate::memory::Block;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

struct Awaited {
    /// Each stays until its `_release` has returned.
    services: BTreeMap<u32, &'static Context>,
    told: bool,
}

static AWAITED: Mutex<Awaited> = Mutex::new(Awaited { services: BTreeMap::new(), told: false });

/// A service that asks while the node is stopping is told at once.
pub fn register(context: &'static Context) {
    context.awaited.store(true, Relaxed);
    let mut awaited = AWAITED.lock();
    let late = awaited.services.insert(context.handle(), context).is_none() && awaited.told;
    drop(awaited);
    if late {
        tell(context.handle());
    }
}

pub(super) fn forget(handle: u32) {
    AWAITED.lock().services.remove(&handle);
}

/// Returns how many there are.
pub fn tell_all() -> usize {
    let mut awaited = AWAITED.lock();
    awaited.told = true;
    let handles: Vec<_> = awaited.services.keys().copied().collect();
    drop(awaited);
    handles.iter().copied().for_each(tell);
    handles.len()
}

fn tell(handle: u32) {
    // One that has exited already needs no telling.
    let _ = send::post(handle, Message::new(PTYPE_SYSTEM, 0, 0, Block::copy_of(b"stop")));
}

pub fn all_have_exited() -> bool {
    AWAITED.lock().services.is_empty()
}

pub fn still_running() -> Vec<&'static Context> {
    AWAITED.lock().services.values().copied().collect()
}
