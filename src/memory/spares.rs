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
/// For all classes together. Holds a burst of a few thousand messages, and fits a level 2 cache.
const KEPT_BYTES: usize = 384 << 10;
/// What a sleeping worker keeps. Guessed.
const KEPT_ASLEEP: usize = 16 << 10;

/// Used by one thread at a time; the atomics only let it sit in that thread's shared tally.
#[derive(Default)]
pub struct Spares {
    /// Each block starts with the address of the next.
    heads: [AtomicPtr<c_void>; CLASSES],
    bytes: AtomicUsize,
}

impl Spares {
    /// Sizes up to 8 have a class of their own in jemalloc, so they are left to it.
    #[inline(always)]
    fn list(&self, size: usize) -> Option<(&AtomicPtr<c_void>, usize)> {
        let class = size.wrapping_sub(1) / STEP;
        Some((self.heads.get(class).filter(|_| size > 8)?, (class + 1) * STEP))
    }

    /// An allocation in the size class of `size`, or null.
    #[inline(always)]
    pub fn take(&self, size: usize) -> *mut c_void {
        let Some((list, rounded)) = self.list(size) else {
            return null_mut();
        };
        let block = list.load(Relaxed);
        if !block.is_null() {
            // SAFETY: `keep` owns the block, and wrote the link.
            list.store(unsafe { block.cast::<*mut c_void>().read() }, Relaxed);
            self.bytes.store(self.bytes.load(Relaxed) - rounded, Relaxed);
        }
        block
    }

    /// Passes every block and its size to `free`, if there are many.
    pub fn trim(&self, mut free: impl FnMut(*mut c_void, usize)) {
        if self.bytes.load(Relaxed) > KEPT_ASLEEP {
            for size in (1..=CLASSES).map(|class| class * STEP) {
                let blocks = std::iter::repeat_with(|| self.take(size)).take_while(|block| !block.is_null());
                blocks.for_each(|block| free(block, size));
            }
        }
    }

    /// False if there is no room.
    ///
    /// # Safety
    /// `block` is a jemalloc allocation of `size` bytes with no flags, which the caller gives up.
    #[inline(always)]
    pub unsafe fn keep(&self, block: *mut c_void, size: usize) -> bool {
        let Some((list, rounded)) = self.list(size).filter(|_| self.bytes.load(Relaxed) < KEPT_BYTES) else {
            return false;
        };
        // SAFETY: the block is ours now, aligned, and large enough for the link.
        unsafe { block.cast::<*mut c_void>().write(list.load(Relaxed)) };
        list.store(block, Relaxed);
        self.bytes.store(self.bytes.load(Relaxed) + rounded, Relaxed);
        true
    }
}
