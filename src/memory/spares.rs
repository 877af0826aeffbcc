//! Blocks that a thread has just freed, kept for its next allocations. A payload is usually freed on
//! the worker that then allocates the next, and this takes a third of jemalloc's time, or less.

use crate::base::machine::prefetch_line;
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::NonNull;

/// jemalloc's size classes are multiples of this, so sizes that round alike share a class.
pub const STEP: usize = 16;
/// Above this they are multiples of `LARGE_STEP`, however jemalloc is configured.
pub const SMALL: usize = 2048;
const LARGE_STEP: usize = 512;
/// Past this, filling a block costs far more than getting it (measured: 64 KiB take 1.4 µs to fill
/// and 0.4 µs to get).
const LARGEST: usize = 128 << 10;
const LISTS: usize = SMALL / STEP + 1 + (LARGEST - SMALL) / LARGE_STEP;
/// For all lists together. Holds a broadcast to a few thousand services. Guessed.
const KEPT_BYTES: usize = 1 << 20;
/// Blocks freed at once to make room, perhaps under a lock. Guessed: a microsecond or two.
const EVICTED: usize = 128;
/// What a sleeping worker keeps. Guessed.
const KEPT_ASLEEP: usize = 16 << 10;

/// As `kept`: nothing is kept, and there is never room.
const DISABLED: usize = usize::MAX;

/// Sizes are at least `STEP`, because jemalloc has a smaller class.
#[repr(C)]
pub struct Spares {
    /// The size of all blocks, in steps.
    kept: Cell<usize>,
    /// The size that last made room.
    evicted: Cell<usize>,
    /// Each block starts with the address of the next.
    heads: [Cell<*mut c_void>; LISTS],
}

/// The list for a size, and its blocks' size in steps.
#[inline(always)]
fn class_of(size: usize) -> Option<(usize, usize)> {
    if size <= SMALL {
        #[allow(clippy::manual_div_ceil, reason = "that takes five instructions, and this two")]
        let steps = (size + (STEP - 1)) / STEP;
        return Some((steps, steps));
    }
    let more = (size <= LARGEST).then(|| (size - SMALL).div_ceil(LARGE_STEP))?;
    Some((SMALL / STEP + more, (SMALL + more * LARGE_STEP) / STEP))
}

fn next_size(size: usize) -> Option<usize> {
    Some(class_of(size + 1)?.1 * STEP)
}

/// The largest size of each list.
fn sizes() -> impl Iterator<Item = usize> {
    std::iter::successors(Some(STEP), |&size| next_size(size))
}

impl Spares {
    /// Call while it is empty.
    pub fn disable(&self) {
        self.kept.set(DISABLED);
    }

    #[inline(always)]
    fn list(&self, size: usize) -> Option<(&Cell<*mut c_void>, usize)> {
        class_of(size).map(|(list, steps)| (&self.heads[list], steps))
    }

    /// An allocation in the size class of `size`.
    #[inline(always)]
    pub fn take(&self, size: usize) -> Option<NonNull<c_void>> {
        let (list, steps) = self.list(size)?;
        let block = NonNull::new(list.get())?;
        // SAFETY: `keep` owns the block, and wrote the link.
        let next = unsafe { block.cast::<*mut c_void>().read() };
        prefetch_line(next);
        list.set(next);
        self.kept.set(self.kept.get() - steps);
        Some(block)
    }

    #[inline(always)]
    fn is_full(&self) -> bool {
        self.kept.get() >= KEPT_BYTES / STEP
    }

    /// If there is no room, frees a few blocks, taking each size in turn.
    /// Sizes that are no longer wanted would otherwise keep out the others while the thread is busy.
    pub fn make_room(&self) {
        while self.is_full() && self.kept.get() != DISABLED {
            let size = next_size(self.evicted.get()).unwrap_or(STEP);
            self.evicted.set(size);
            self.free(size, EVICTED);
        }
    }

    /// Frees every block, if there are many.
    pub fn trim(&self) {
        if (KEPT_ASLEEP / STEP + 1..DISABLED).contains(&self.kept.get()) {
            self.clear();
        }
    }

    pub fn clear(&self) {
        sizes().for_each(|size| self.free(size, usize::MAX));
    }

    fn free(&self, size: usize, most: usize) {
        for block in std::iter::from_fn(|| self.take(size)).take(most) {
            // SAFETY: a spare is a jemalloc allocation of that size class, and is no longer listed.
            unsafe { tikv_jemalloc_sys::sdallocx(block.as_ptr(), size, 0) }
        }
    }

    /// False if there is no room.
    ///
    /// # Safety
    /// `block` is a jemalloc allocation of `size` bytes with no flags, which the caller gives up.
    #[inline(always)]
    pub unsafe fn keep(&self, block: *mut c_void, size: usize) -> bool {
        let Some((list, steps)) = self.list(size).filter(|_| !self.is_full()) else {
            return false;
        };
        // SAFETY: the block is ours now, aligned, and large enough for the link.
        unsafe { block.cast::<*mut c_void>().write(list.get()) };
        list.set(block);
        self.kept.set(self.kept.get() + steps);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_spares_make_room_a_little_at_a_time() {
        let heads = std::array::from_fn(|_| Cell::default());
        let spares = Spares { kept: 0.into(), evicted: 0.into(), heads };
        // SAFETY: each block is jemalloc's, of that size, and is not used again. One is leaked.
        let keep = |_| unsafe { spares.keep(tikv_jemalloc_sys::malloc(64), 64) };
        assert!((0..KEPT_BYTES / 64).all(keep) && !keep(0));
        (0..2).for_each(|_| spares.make_room());
        assert_eq!(spares.kept.get() * STEP, KEPT_BYTES - EVICTED * 64);
        assert!(keep(0));
    }

    #[test]
    fn sizes_that_share_a_list_share_a_jemalloc_class() {
        let largest: Vec<_> = sizes().collect();
        assert_eq!((largest.len() + 1, largest.last()), (LISTS, Some(&LARGEST)));
        // SAFETY: the call only computes, and the size is not zero.
        let class = |size| unsafe { tikv_jemalloc_sys::nallocx(size, 0) };
        for size in STEP..=LARGEST {
            let (list, steps) = class_of(size).unwrap();
            assert_eq!((largest[list - 1], class(size)), (steps * STEP, class(steps * STEP)), "{size}");
        }
        assert_eq!(class_of(LARGEST + 1), None);
    }
}
