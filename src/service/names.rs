//! Local names, kept without their dot. The first registration of a name wins.
//!
//! Protocol: each thread remembers the names it has found, so that sending by name writes nothing
//! shared. Removing a name raises `GENERATION` under the table's lock, and a thread forgets all
//! it remembers when it sees a new generation.

use foldhash::HashMap;
use parking_lot::RwLock;
use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, LazyLock};

/// Names that one thread remembers before it starts afresh. Guessed.
const REMEMBERED: usize = 4096;

#[derive(Default)]
struct Table {
    handles: HashMap<Box<[u8]>, u32>,
    /// Owns the strings that C was given.
    names: HashMap<u32, Vec<Arc<CStr>>>,
}

static TABLE: LazyLock<RwLock<Table>> = LazyLock::new(RwLock::default);
/// How many of the handles that have names fall on each counter, so that most exits take no lock.
/// Changed under the table's lock. The size is guessed.
static NAMED: [AtomicU32; 4096] = [const { AtomicU32::new(0) }; _];
static GENERATION: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
struct Memory {
    generation: u64,
    handles: HashMap<Box<[u8]>, u32>,
}

thread_local! {
    static MEMORY: RefCell<Memory> = RefCell::default();
}

/// Returns the stored name, which lasts until the handle is retired, or `None` if it is taken.
pub fn register(handle: u32, name: &[u8]) -> Option<*const c_char> {
    let stored = Arc::<CStr>::from(CString::new(name).ok()?);
    let mut table = TABLE.write();
    if table.handles.contains_key(name) {
        return None;
    }
    table.handles.insert(name.into(), handle);
    let pointer = stored.as_ptr();
    let names = table.names.entry(handle).or_default();
    named_like(handle).fetch_add(names.is_empty().into(), Relaxed);
    names.push(stored);
    Some(pointer)
}

pub fn find(name: &[u8]) -> Option<u32> {
    let look_up = || TABLE.read().handles.get(name).copied();
    let recall = |memory: &RefCell<Memory>| {
        let mut memory = memory.borrow_mut();
        let generation = GENERATION.load(Acquire);
        if memory.generation != generation || memory.handles.len() == REMEMBERED {
            memory.generation = generation;
            memory.handles.clear();
        }
        memory.handles.get(name).copied().or_else(|| {
            let handle = look_up()?;
            memory.handles.insert(name.into(), handle);
            Some(handle)
        })
    };
    // A thread that is ending has no memory left.
    MEMORY.try_with(recall).unwrap_or_else(|_| look_up())
}

fn named_like(handle: u32) -> &'static AtomicU32 {
    &NAMED[handle as usize % NAMED.len()]
}

pub(super) fn remove_all(handle: u32) {
    if named_like(handle).load(Relaxed) == 0 {
        return;
    }
    let mut table = TABLE.write();
    if let Some(names) = table.names.remove(&handle) {
        for name in names {
            table.handles.remove(name.to_bytes());
        }
        named_like(handle).fetch_sub(1, Relaxed);
        GENERATION.fetch_add(1, Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::seeded;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn behaves_like_a_map(steps in prop::collection::vec((any::<bool>(), 900..904u32, 0..6u8), 0..60)) {
            let name = |n: u8| [0xb0, 0xa1 + n];
            let mut model = HashMap::default();
            for (adding, handle, n) in steps.into_iter().chain((900..904).map(|h| (false, h, 0))) {
                if adding {
                    prop_assert_eq!(register(handle, &name(n)).is_some(), !model.contains_key(&n));
                    model.entry(n).or_insert(handle);
                } else {
                    remove_all(handle);
                    model.retain(|_, owner| *owner != handle);
                }
                for n in 0..6 {
                    prop_assert_eq!(find(&name(n)), model.get(&n).copied());
                }
            }
        }
    }
}
