//! Lua's allocator: a heap for each service, so that its objects lie together and share no cache
//! line with another's. Small blocks are in the heap's own pages. Larger ones come direct from
//! jemalloc, and are known by their alignment, so no block's size is taken on trust.
//!
//! Protocol: a [`LuaHeap`] is the one right to a heap's pages, and the thread that runs a service
//! holds it meanwhile. Another thread that frees one of its blocks lists that under the heap's lock, for
//! the holder to free. Dropping the right leaves an orphan, whose pages are used under that lock, and
//! which goes with its last block.

mod bitmap;
mod pages;

use super::thread_heap::thread_stats;
use crate::base::machine::thread_word;
use bitmap::{GRANULE, SMALLEST};
use pages::{LARGEST, PAGE, Pages, Small};
use parking_lot::Mutex;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::{NonNull, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use tikv_jemalloc_sys as je;

/// From 1 KiB up, all but two of jemalloc's size classes have it anyway.
const DIRECT_ALIGNMENT: usize = 512;
const DIRECT: c_int = DIRECT_ALIGNMENT.ilog2() as c_int;
const LARGEST_SMALL: usize = LARGEST as usize * GRANULE;

#[repr(C, align(64))]
struct Heap {
    /// First, so that a page's owner is also its heap.
    pages: Pages,
    /// Those that its holder has made, less those that it has freed.
    direct_bytes: Cell<usize>,
    has_remote_frees: AtomicBool,
    /// `None` in an orphan.
    remote_frees: Mutex<Option<Vec<Small>>>,
}

// SAFETY: the cells are used by one thread at a time, as the protocol says.
unsafe impl Send for Heap {}
// SAFETY: the same.
unsafe impl Sync for Heap {}

/// Holds one count of the heap's `Arc`, which an orphan keeps until it has no page.
pub struct LuaHeap(&'static Heap, std::marker::PhantomData<Cell<()>>);

thread_word! {
    /// The `LuaHeap` that this thread holds.
    Current: Option<&'static Heap>
}

impl LuaHeap {
    /// Makes `heap` serve this thread, and returns the one that did. A thread that has none makes one.
    #[inline(always)]
    pub fn swap(heap: Option<Self>) -> Option<Self> {
        let previous = Current::get();
        Current::set(heap.map(|heap| std::mem::ManuallyDrop::new(heap).0));
        previous.map(|heap| Self(heap, std::marker::PhantomData))
    }

    /// The memory that it takes, with the unused parts of its pages.
    pub fn bytes(&self) -> usize {
        self.0.pages.count() * PAGE + self.0.direct_bytes.get()
    }
}

impl Drop for LuaHeap {
    #[inline(never)]
    fn drop(&mut self) {
        // SAFETY: we hold the heap.
        unsafe { Heap::with_lock(self.0, |heap, frees| heap.free_all(frees.take().unwrap_or_default())) };
    }
}

impl Heap {
    #[cold]
    fn create() -> &'static Self {
        // The thread's end then drops a heap that is left with it.
        thread_stats();
        let heap = Arc::into_raw(Arc::new(Self {
            pages: Pages::new(),
            direct_bytes: Cell::new(0),
            has_remote_frees: AtomicBool::new(false),
            remote_frees: Mutex::new(Some(Vec::new())),
        }));
        // SAFETY: that count lasts for as long as the heap is held.
        let heap = unsafe { &*heap };
        Current::set(Some(heap));
        heap
    }

    /// # Safety
    /// The caller holds the heap, or one of its blocks.
    unsafe fn with_lock(heap: *const Self, change: impl FnOnce(&Self, &mut Option<Vec<Small>>)) {
        // SAFETY: either keeps the first count. Ours lasts until the lock is released.
        let heap = unsafe {
            Arc::increment_strong_count(heap);
            Arc::from_raw(heap)
        };
        let mut frees = heap.remote_frees.lock();
        change(&heap, &mut frees);
        if frees.is_none() && heap.pages.count() == 0 {
            // SAFETY: with no holder and no block, nobody comes here again.
            unsafe { Arc::decrement_strong_count(Arc::as_ptr(&heap)) };
        }
    }

    fn free_all(&self, blocks: impl IntoIterator<Item = Small>) {
        blocks.into_iter().for_each(|block| assert!(self.pages.free(block).is_ok()));
    }
}

#[inline(always)]
fn granules_for(size: usize) -> u32 {
    (size.div_ceil(GRANULE) as u32).max(SMALLEST)
}

#[inline(always)]
fn allocate(size: usize) -> *mut u8 {
    if size > LARGEST_SMALL {
        return allocate_direct(size);
    }
    let granules = granules_for(size);
    let nearby = Current::get().and_then(|heap| heap.pages.allocate_nearby(granules));
    nearby.or_else(|| allocate_slow(granules)).map_or(null_mut(), NonNull::as_ptr)
}

#[inline(never)]
fn allocate_slow(granules: u32) -> Option<NonNull<u8>> {
    let heap = Current::get().unwrap_or_else(Heap::create);
    loop {
        if let Some(block) = heap.pages.allocate(granules) {
            return Some(block);
        }
        if heap.has_remote_frees.load(Relaxed) {
            let mut frees = heap.remote_frees.lock();
            heap.has_remote_frees.store(false, Relaxed);
            let blocks = frees.replace(Vec::new());
            drop(frees);
            heap.free_all(blocks.unwrap_or_default());
        } else {
            // SAFETY: a heap stays in its `Arc` while it has a page.
            unsafe { heap.pages.grow()? };
        }
    }
}

fn count_direct(freed: usize, made: usize) {
    let heap = Current::get().unwrap_or_else(Heap::create);
    heap.direct_bytes.update(|bytes| bytes.saturating_sub(freed) + made);
}

#[inline(never)]
fn allocate_direct(size: usize) -> *mut u8 {
    super::options::pass_on();
    // SAFETY: the size is not zero.
    let (block, size) = unsafe { (je::mallocx(size, DIRECT), je::nallocx(size, DIRECT)) };
    if !block.is_null() {
        count_direct(0, size);
    }
    block.cast()
}

#[inline(always)]
fn is_direct(block: NonNull<u8>) -> bool {
    block.addr().get().is_multiple_of(DIRECT_ALIGNMENT)
}

/// # Safety
/// `block` is from [`lua_resize`], and the caller gives it up.
#[inline(always)]
unsafe fn free(block: NonNull<u8>) {
    #[inline(never)]
    unsafe fn free_direct(block: *mut c_void) {
        // SAFETY: it is jemalloc's, and was made with these flags.
        unsafe {
            let size = je::sallocx(block, 0);
            count_direct(size, 0);
            je::sdallocx(block, size, DIRECT);
        }
    }
    // SAFETY: a block is of one sort or the other.
    unsafe {
        if is_direct(block) {
            return free_direct(block.as_ptr().cast());
        }
        let block = Small::at(block);
        let freed = match Current::get() {
            Some(heap) => heap.pages.free(block),
            None => Err(block),
        };
        freed.unwrap_or_else(free_remote);
    }
}

#[cold]
fn free_remote(block: Small) {
    // SAFETY: we hold the block, and every `Pages` starts a heap.
    unsafe {
        Heap::with_lock(block.owner().cast(), |heap, frees| match frees {
            Some(frees) => {
                frees.push(block);
                heap.has_remote_frees.store(true, Relaxed);
            }
            None => heap.free_all([block]),
        });
    }
}

/// # Safety
/// `block` is from [`lua_resize`], and the caller gives it up unless the result is null.
#[inline(never)]
unsafe fn reallocate(block: NonNull<u8>, size: usize) -> *mut u8 {
    // SAFETY: each sort is asked for its own size, and no more than that is copied.
    unsafe {
        let old_size = match is_direct(block) {
            true => je::sallocx(block.as_ptr().cast(), 0),
            false => Small::at(block).granules() as usize * GRANULE,
        };
        let moved = if is_direct(block) && size > LARGEST_SMALL {
            let moved = je::rallocx(block.as_ptr().cast(), size, DIRECT);
            NonNull::new(moved).inspect(|_| count_direct(old_size, je::nallocx(size, DIRECT)));
            moved.cast()
        } else if size <= LARGEST_SMALL && granules_for(size) as usize * GRANULE == old_size {
            block.as_ptr()
        } else {
            let moved = allocate(size);
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block.as_ptr(), old_size.min(size));
                free(block);
            }
            moved
        };
        // Lua 5.3 counts on it that a block can always shrink.
        if moved.is_null() && size <= old_size { block.as_ptr() } else { moved }
    }
}

/// As Lua's `lua_Alloc`.
///
/// # Safety
/// `block` is null or came from this function.
#[inline(always)]
pub unsafe fn lua_resize(block: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: as the caller promises.
    unsafe {
        match (NonNull::new(block.cast()), size) {
            (None, 0) => {}
            (None, _) => return allocate(size).cast(),
            (Some(block), 0) => free(block),
            (Some(block), _) => return reallocate(block, size).cast(),
        }
    }
    null_mut()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::seeded;
    use proptest::prelude::*;

    /// A block that is filled with one byte.
    struct Filled(usize, usize, u8);

    impl Filled {
        fn resize(&mut self, size: usize) {
            // SAFETY: the block is null or live, and no more than its size is used.
            unsafe {
                let block = lua_resize(self.0 as *mut c_void, size).cast::<u8>();
                assert_eq!((block.is_null(), block.addr() % GRANULE), (size == 0, 0));
                assert!((0..self.1.min(size)).all(|at| block.add(at).read() == self.2));
                block.write_bytes(self.2, size);
                (self.0, self.1) = (block as usize, size);
            }
        }
    }

    fn filled(count: usize, size: usize) -> Vec<Filled> {
        let mut blocks = Vec::from_iter((0..count).map(|index| Filled(0, 0, index as u8)));
        blocks.iter_mut().for_each(|block| block.resize(size));
        blocks
    }

    fn pages() -> usize {
        Current::get().unwrap().pages.count()
    }

    #[test]
    fn holes_are_used_again_and_empty_pages_go_back() {
        let mut blocks = filled(10_000, 48);
        let full = pages();
        assert!(full * PAGE < 10_000 * 48 * 11 / 10);
        blocks.iter_mut().step_by(2).for_each(|block| block.resize(0));
        blocks.iter_mut().step_by(2).for_each(|block| block.resize(40));
        assert_eq!(pages(), full);
        blocks.iter_mut().for_each(|block| block.resize(0));
        assert_eq!(LuaHeap::swap(None).unwrap().bytes(), 0);
    }

    #[test]
    fn blocks_that_another_thread_frees_are_used_again() {
        let blocks = filled(1000, 100);
        let full = pages();
        std::thread::spawn(|| blocks.into_iter().for_each(|mut block| block.resize(0))).join().unwrap();
        let blocks = filled(1000, 100);
        assert_eq!(pages(), full);
        blocks.into_iter().for_each(|mut block| block.resize(0));
    }

    #[test]
    fn a_heap_outlasts_its_holder_until_its_last_block_is_freed() {
        let (mut blocks, heap) = std::thread::spawn(|| {
            let blocks = filled(4000, 100);
            // SAFETY: it is in an `Arc`, whose count is left as it was.
            let heap = std::mem::ManuallyDrop::new(unsafe { Arc::from_raw(Current::get().unwrap()) });
            (blocks, Arc::downgrade(&heap))
        })
        .join()
        .unwrap();
        let mut last = blocks.pop().unwrap();
        std::thread::scope(|scope| {
            for part in blocks.chunks_mut(1000) {
                scope.spawn(|| {
                    part.iter_mut().for_each(|block| [200, 0].into_iter().for_each(|size| block.resize(size)))
                });
            }
        });
        assert_eq!(heap.strong_count(), 1);
        last.resize(0);
        assert_eq!(heap.strong_count(), 0);
    }

    proptest! {
        #![proptest_config(seeded())]

        /// Two heaps take turns, and resize each other's blocks too.
        #[test]
        fn blocks_keep_their_bytes(steps in prop::collection::vec((0..64usize, prop_oneof![Just(0), 1..130usize, 1..1100usize, 900..40_000usize], 0..20u8), 0..400)) {
            let (mut blocks, mut other) = (filled(64, 0), None);
            for (index, size, switch) in steps {
                if switch == 0 {
                    other = LuaHeap::swap(other);
                }
                blocks[index].resize(size);
            }
            blocks.iter_mut().for_each(|block| [block.1, 0].into_iter().for_each(|size| block.resize(size)));
        }
    }
}
