//! Which addresses are in the heaps' pages: a bit for each.
//!
//! Protocol: a bit is set before its page has a block, and cleared after the last. So whoever has
//! been handed a block, of either sort, reads a bit that is at rest.

use super::bitmap::PAGE;
use crate::base::atomic_ref::AtomicRef;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// What one leaf covers. Only the parts of it that are used take memory.
const SPAN: usize = 1 << 32;
type Leaf = [AtomicU64; SPAN / PAGE / 64];

/// Linux gives addresses of over 48 bits only on request.
static LEAVES: [AtomicRef<Leaf>; (1 << 48) / SPAN] = [const { AtomicRef::empty() }; _];

#[inline(always)]
fn bit_of(address: usize) -> Option<(&'static AtomicU64, u64)> {
    let page = address % SPAN / PAGE;
    Some((&LEAVES.get(address / SPAN)?.load()?[page / 64], 1 << (page % 64)))
}

#[inline(always)]
pub fn contains(address: usize) -> bool {
    bit_of(address).is_some_and(|(word, bit)| word.load(Relaxed) & bit != 0)
}

/// `None` if there is no memory for that.
pub fn insert(address: usize) -> Option<()> {
    let (word, bit) = bit_of(address).or_else(|| add_leaf(address))?;
    word.fetch_or(bit, Relaxed);
    Some(())
}

pub fn remove(address: usize) {
    bit_of(address).inspect(|(word, bit)| _ = word.fetch_and(!bit, Relaxed));
}

#[cold]
fn add_leaf(address: usize) -> Option<(&'static AtomicU64, u64)> {
    static ADDING: Mutex<()> = Mutex::new(());
    let (slot, _adding) = (LEAVES.get(address / SPAN)?, ADDING.lock());
    if slot.load().is_none() {
        // SAFETY: all zeros is an empty leaf, the block is aligned for one, and it is never freed.
        slot.store(unsafe { tikv_jemalloc_sys::calloc(1, size_of::<Leaf>()).cast::<Leaf>().as_ref() });
    }
    bit_of(address)
}
