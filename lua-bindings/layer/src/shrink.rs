//! Giving back the room that a burst has left in a collection.

use foldhash::HashMap;
use std::hash::Hash;

/// Room for this many items is always kept, so that ordinary traffic never reallocates. Guessed.
pub const SMALL_CAPACITY: usize = 1024;

/// Less than an eighth full: far enough from where it grows that shrinking costs a constant for each
/// item that was removed.
#[inline(always)]
pub fn is_sparse(len: usize, capacity: usize, small: usize) -> bool {
    capacity > small && len < capacity / 8
}

#[inline(always)]
pub fn shrink_map<K: Hash + Eq, V>(map: &mut HashMap<K, V>) {
    if is_sparse(map.len(), map.capacity(), SMALL_CAPACITY) {
        map.shrink_to_fit();
    }
}
