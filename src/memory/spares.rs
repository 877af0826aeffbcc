//! Small blocks that a thread has just freed, kept for its next allocations. A payload is usually
//! freed on the worker that then allocates the next, and this takes a third of jemalloc's time.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicUsize};

/// jemalloc's size classes are multiples of this, so sizes that round alike share a class.
const STEP: usize = 16;
/// Up to a mailbox chunk. Past that, filling a block costs more than getting it.
const CLASSES: usize = 32;
/// For each class, so that a thread keeps 128 KiB at the very most. Guessed.
const KEPT_BYTES: usize = 4096;

/// Used by one thread at a time; the atomics only let it sit in that thread's shared tally.
#[derive(Default)]
pub struct Spares([List; CLASSES]);

#[derive(Default)]
struct List {
    /// Each block starts with the address of the next.
    head: AtomicPtr<c_void>,
    bytes: AtomicUsize,
}

impl Spares {
    /// Sizes up to 8 have a class of their own in jemalloc, so they are left to it.
    #[inline(always)]
    fn list(&self, size: usize) -> Option<(&List, usize)> {
        let class = size.wrapping_sub(1) / STEP;
        Some((self.0.get(class).filter(|_| size > 8)?, (class + 1) * STEP))
    }

    /// An allocation in the size class of `size`, or null.
    #[inline(always)]
    pub fn take(&self, size: usize) -> *mut c_void {
        let Some((list, rounded)) = self.list(size) else {
            return null_mut();
        };
        let block = list.head.load(Relaxed);
        if !block.is_null() {
            // SAFETY: `keep` owns the block, and wrote the link.
            list.head.store(unsafe { block.cast::<*mut c_void>().read() }, Relaxed);
            list.bytes.store(list.bytes.load(Relaxed) - rounded, Relaxed);
        }
        block
    }

    /// False if there is no room.
    ///
    /// # Safety
    /// `block` is a jemalloc allocation of `size` bytes with no flags, which the caller gives up.
    #[inline(always)]
    pub unsafe fn keep(&self, block: *mut c_void, size: usize) -> bool {
        let Some((list, rounded)) = self.list(size).filter(|(list, _)| list.bytes.load(Relaxed) < KEPT_BYTES)
        else {
            return false;
        };
        // SAFETY: the block is ours now, aligned, and large enough for the link.
        unsafe { block.cast::<*mut c_void>().write(list.head.load(Relaxed)) };
        list.head.store(block, Relaxed);
        list.bytes.store(list.bytes.load(Relaxed) + rounded, Relaxed);
        true
    }
}
