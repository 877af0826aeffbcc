//! Local names, kept without their dot. The first registration of a name wins.
//!
//! Protocol: each thread remembers the names it has found, so that sending by name writes nothing
//! shared. A name goes only with its handle. That raises the generation of the handle's bucket under
//! the table's lock, and what a thread remembers from an older generation no longer counts.

use foldhash::HashMap;
use parking_lot::RwLock;
use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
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
/// Handles share these. The size is guessed.
static BUCKETS: [Bucket; 4096] =
    [const { Bucket { named: AtomicU32::new(0), generation: AtomicU32::new(0) } }; _];

/// Changed under the table's lock.
struct Bucket {
    /// Handles that have names, so that most exits take no lock.
    named: AtomicU32,
    generation: AtomicU32,
}

#[derive(Clone, Copy)]
struct Found {
    handle: u32,
    generation: u32,
}

thread_local! {
    static CACHE: RefCell<HashMap<Box<[u8]>, Found>> = RefCell::default();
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
    bucket(handle).named.fetch_add(names.is_empty().into(), Relaxed);
    names.push(stored);
    Some(pointer)
}

pub fn find(name: &[u8]) -> Option<u32> {
    let generation = |handle| bucket(handle).generation.load(Acquire);
    let look_up =
        || TABLE.read().handles.get(name).map(|&handle| Found { handle, generation: generation(handle) });
    let recall = |cache: &RefCell<HashMap<_, Found>>| {
        let mut cache = cache.borrow_mut();
        cache.get(name).copied().filter(|found| found.generation == generation(found.handle)).or_else(|| {
            if cache.len() == REMEMBERED {
                cache.clear();
            }
            look_up().inspect(|&found| _ = cache.insert(Box::from(name), found))
        })
    };
    // A thread that is ending has no cache left.
    Some(CACHE.try_with(recall).unwrap_or_else(|_| look_up())?.handle)
}

fn bucket(handle: u32) -> &'static Bucket {
    &BUCKETS[handle as usize % BUCKETS.len()]
}

pub(super) fn remove_all(handle: u32) {
    if bucket(handle).named.load(Relaxed) == 0 {
        return;
    }
    let mut table = TABLE.write();
    if let Some(names) = table.names.remove(&handle) {
        for name in names {
            table.handles.remove(name.to_bytes());
        }
        bucket(handle).named.fetch_sub(1, Relaxed);
        bucket(handle).generation.fetch_add(1, Release);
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
