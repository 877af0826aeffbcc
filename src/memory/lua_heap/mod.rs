//! Lua's allocator: a heap for each service, so that its objects lie together and share no cache
//! line with another's. Small blocks are in the heap's own pages, as long as it may have more. The rest
//! come *direct* from jemalloc. A block's sort and size are found from its address, so a wrong old
//! size can spoil only a figure.
//!
//! Protocol: a [`LuaHeap`] is the one right to a heap's pages, and the thread that runs a service
//! holds it meanwhile. Another thread that frees one of its blocks lists that under the heap's lock, for
//! the holder to free. Dropping the right leaves an orphan, whose pages are used under that lock, and
//! which goes with its last block.

mod bitmap;
mod page_map;
mod pages;

use super::huge_pages;
use super::thread_heap::thread_stats;
use crate::base::machine::thread_word;
use bitmap::{GRANULE, LARGEST, PAGE, SMALLEST};
use pages::{Pages, Small};
use parking_lot::Mutex;
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use tikv_jemalloc_sys as je;

/// Only its own service can use a page's holes, and one block keeps the page. So this bounds what a
/// service can hold beyond what it would with jemalloc alone: without a bound, one that kept a field of
/// each row that it loaded took eight times as much (measured). With 96 a server is 3% faster, and takes more
/// memory than on skynet's own core (measured).
const MOST_PAGES: usize = 64;
const LARGEST_SMALL: usize = LARGEST as usize * GRANULE;

#[repr(C, align(64))]
struct Heap {
    /// First, so that a page's owner is also its heap.
    pages: Pages,
    /// The sizes of the direct blocks that its holder has made, less those that it has freed.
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
        self.0.direct_bytes.get().saturating_add(self.0.pages.count() * PAGE)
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

    #[inline(always)]
    fn allocate_direct(&self, size: usize) -> *mut c_void {
        // SAFETY: any size may be asked for.
        let block = unsafe { je::malloc(size.max(GRANULE)) };
        if !block.is_null() {
            huge_pages::note_use(block.addr());
            self.count_direct(0, size);
        }
        block
    }

    #[inline(always)]
    fn count_direct(&self, freed: usize, made: usize) {
        self.direct_bytes.update(|bytes| bytes.saturating_sub(freed).saturating_add(made));
    }

    #[inline(always)]
    fn is_full_for(&self, granules: u32) -> bool {
        self.pages.count() >= MOST_PAGES
            && !self.pages.may_fit(granules)
            && !self.has_remote_frees.load(Relaxed)
    }

    /// For the holder.
    #[inline(always)]
    fn allocate_small(&self, granules: u32) -> Option<NonNull<u8>> {
        loop {
            if let Some(block) = self.pages.allocate(granules) {
                return Some(block);
            }
            if self.has_remote_frees.load(Relaxed) {
                let mut frees = self.remote_frees.lock();
                self.has_remote_frees.store(false, Relaxed);
                let blocks = frees.replace(Vec::new());
                drop(frees);
                self.free_all(blocks.unwrap_or_default());
            } else if self.pages.count() < MOST_PAGES {
                // SAFETY: a heap stays in its `Arc` while it has a page.
                unsafe { self.pages.grow()? };
            } else {
                return None;
            }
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
fn allocate(size: usize) -> *mut c_void {
    let Some(heap) = Current::get() else { return allocate_slow(size) };
    if size <= LARGEST_SMALL {
        if let Some(block) = heap.pages.allocate_nearby(granules_for(size)) {
            return block.as_ptr().cast();
        }
        if !heap.is_full_for(granules_for(size)) {
            return allocate_slow(size);
        }
    }
    heap.allocate_direct(size)
}

#[inline(never)]
fn allocate_slow(size: usize) -> *mut c_void {
    let heap = Current::get().unwrap_or_else(Heap::create);
    let small = (size <= LARGEST_SMALL).then(|| heap.allocate_small(granules_for(size))).flatten();
    small.map_or_else(|| heap.allocate_direct(size), |block| block.as_ptr().cast())
}

#[inline(always)]
fn free_small(block: Small) {
    match Current::get() {
        Some(heap) => heap.pages.free(block).unwrap_or_else(free_remote),
        None => free_remote(block),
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
/// `block` is in a page, and the caller gives it up unless the result is null.
#[inline(never)]
unsafe fn reallocate_small(block: NonNull<u8>, size: usize) -> *mut c_void {
    // SAFETY: as the caller promises.
    let small = unsafe { Small::at(block) };
    let old_size = small.granules() as usize * GRANULE;
    let stays = size <= old_size && granules_for(size) == small.granules();
    let Some(moved) = (!stays).then(|| allocate(size)).and_then(NonNull::new) else {
        // Lua 5.3 counts on it that a block can always shrink.
        return if size <= old_size { block.as_ptr().cast() } else { null_mut() };
    };
    // SAFETY: both blocks hold that much.
    unsafe { moved.cast().copy_from_nonoverlapping(block, old_size.min(size)) };
    free_small(small);
    moved.as_ptr()
}

/// As Lua's `lua_Alloc`.
///
/// # Safety
/// `block` is null or came from this function.
#[inline(always)]
pub unsafe fn lua_resize(block: *mut c_void, old_size: usize, size: usize) -> *mut c_void {
    let Some(start) = NonNull::new(block.cast::<u8>()) else {
        return if size == 0 { null_mut() } else { allocate(size) };
    };
    let count = |made| Current::get().inspect(|heap| heap.count_direct(old_size, made));
    // SAFETY: a block that is in no page is jemalloc's.
    unsafe {
        match (page_map::contains(block.addr()), size) {
            (true, 0) => free_small(Small::at(start)),
            (true, _) => return reallocate_small(start, size),
            (false, 0) => {
                count(0);
                je::free(block);
            }
            (false, _) => {
                let moved = NonNull::new(je::realloc(block, size.max(GRANULE)));
                return moved.inspect(|_| _ = count(size)).map_or(null_mut(), NonNull::as_ptr);
            }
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
                let block = lua_resize(self.0 as *mut c_void, self.1, size).cast::<u8>();
                assert_eq!((block.is_null(), block.addr() % GRANULE), (size == 0, 0));
                assert!((0..self.1.min(size)).all(|at| block.add(at).read() == self.2));
                block.write_bytes(self.2, size);
                (self.0, self.1) = (block as usize, size);
            }
        }
    }

    fn filled(count: usize, size: usize) -> Vec<Filled> {
        let mut blocks = Vec::from_iter((0..count).map(|index| Filled(0, 0, index as u8)));
        blocks.iter_mut().filter(|_| size > 0).for_each(|block| block.resize(size));
        blocks
    }

    fn pages() -> usize {
        Current::get().unwrap().pages.count()
    }

    #[test]
    fn holes_are_used_again_and_empty_pages_go_back() {
        let mut blocks = filled(1000, 48);
        let full = pages();
        assert!(full * PAGE < 1000 * 48 * 11 / 10);
        blocks.iter_mut().step_by(2).for_each(|block| block.resize(0));
        blocks.iter_mut().step_by(2).for_each(|block| block.resize(40));
        assert_eq!(pages(), full);
        blocks.iter_mut().for_each(|block| block.resize(0));
        assert_eq!(LuaHeap::swap(None).unwrap().bytes(), 0);
    }

    #[test]
    fn a_few_survivors_keep_a_bounded_number_of_pages() {
        let mut blocks = filled(50_000, 48);
        blocks
            .iter_mut()
            .enumerate()
            .filter(|(index, _)| index % 20 != 0)
            .for_each(|(_, block)| block.resize(0));
        let heap = LuaHeap::swap(None).unwrap();
        assert!((2500 * 48..=2500 * 48 + MOST_PAGES * PAGE).contains(&heap.bytes()));
        blocks.iter_mut().for_each(|block| block.resize(0));
    }

    #[test]
    fn blocks_that_another_thread_frees_are_used_again() {
        let blocks = filled(500, 100);
        let full = pages();
        std::thread::spawn(|| blocks.into_iter().for_each(|mut block| block.resize(0))).join().unwrap();
        let blocks = filled(500, 100);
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
        let mut last = blocks.swap_remove(0);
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
