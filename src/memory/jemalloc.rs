//! The process's heap: jemalloc, with a header on each block that says who pays for it.
//!
//! The core's own structures and Lua's objects know their sizes, so they go without the header
//! and are not billed.

use super::ledger::{self, ThreadStats};
use super::spares;
use super::thread_heap::{ThreadHeap, with_own};
use super::{CurrentHandle, exhaustion, options};
use std::alloc::{GlobalAlloc, Layout};
use std::ffi::{c_int, c_void};
use std::ptr::{NonNull, null_mut};
use tikv_jemalloc_sys as je;

pub use super::thread_heap::{thread_stats, trim};
pub use options::{control, figure, print_statistics, refresh_figures, start_purging};

pub const IS_JEMALLOC: bool = true;

/// Sits just before the address that the caller sees.
#[repr(C)]
#[derive(Clone, Copy)]
struct Header {
    /// What jemalloc was asked for.
    total: usize,
    owner: u32,
    /// The caller's address is aligned to, and this far into the allocation.
    offset: u32,
}

/// Also the alignment that `malloc` promises.
const HEADER: usize = size_of::<Header>();

/// jemalloc's flags for an alignment. We ask for 16 bytes or more, which are aligned to 16 anyway.
#[inline(always)]
fn align_flags(alignment: usize) -> c_int {
    if alignment <= HEADER { 0 } else { je::MALLOCX_ALIGN(alignment) }
}

/// jemalloc's `malloc`, by way of the thread's spares.
#[inline(always)]
fn obtain(size: usize) -> *mut c_void {
    let spare = with_own(|heap| heap.spares.take(size));
    spare.map_or_else(|| obtain_new(size), NonNull::as_ptr)
}

#[inline(never)]
fn obtain_new(size: usize) -> *mut c_void {
    options::pass_on();
    with_own(|heap| {
        heap.spares.make_room();
        Some(())
    });
    // SAFETY: any size may be asked for.
    unsafe { je::malloc(size) }
}

/// # Safety
/// `start` is a jemalloc allocation of `size` bytes with those flags, which the caller gives up.
#[inline(always)]
unsafe fn release(start: *mut c_void, size: usize, flags: c_int) {
    // SAFETY: as the caller promises.
    unsafe {
        if flags != 0 || with_own(|heap| heap.spares.keep(start, size).then_some(())).is_none() {
            je::sdallocx(start, size, flags);
        }
    }
}

/// # Safety
/// `start` is null or a jemalloc allocation of `total` bytes, at least `offset`.
#[inline(always)]
unsafe fn bill(start: *mut c_void, total: usize, offset: usize) -> *mut c_void {
    if start.is_null() {
        exhaustion::abort(total - offset);
    }
    let owner = CurrentHandle::get();
    ledger::record(thread_stats(), owner, total as isize, 1);
    // SAFETY: as the caller promises.
    unsafe { label(start, total, offset, owner) }
}

/// # Safety
/// `start` is a jemalloc allocation of `total` bytes, at least `offset`.
#[inline(always)]
unsafe fn label(start: *mut c_void, total: usize, offset: usize, owner: u32) -> *mut c_void {
    // SAFETY: the offset is at least a header's size, and within the allocation.
    unsafe {
        let block = start.byte_add(offset);
        block.cast::<Header>().sub(1).write(Header { total, owner, offset: offset as u32 });
        block
    }
}

/// # Safety
/// `block` is a live block from this file's `malloc` family.
#[inline(always)]
unsafe fn header_of(block: *mut c_void) -> Header {
    // SAFETY: `bill` wrote one there.
    unsafe { block.cast::<Header>().sub(1).read() }
}

#[inline(always)]
fn refund(header: Header) {
    // A thread's last frees come after its destructors, too late to give its `ThreadStats` back.
    ledger::record(with_own(|heap| Some(heap.stats)), header.owner, -(header.total as isize), -1);
}

/// For arguments that no amount of memory could satisfy.
#[cold]
pub fn refuse() -> *mut c_void {
    // SAFETY: `errno` is this thread's own.
    unsafe { *libc::__errno_location() = libc::ENOMEM };
    null_mut()
}

/// `malloc`, if it can be done without a call, which spares the caller from saving registers.
#[inline(always)]
pub fn malloc_at_once(size: usize) -> Option<NonNull<c_void>> {
    let total = (size <= spares::SMALL - HEADER).then(|| size + HEADER)?;
    with_own(
        #[inline(always)]
        |ThreadHeap { stats, spares }| {
            let owner = CurrentHandle::get();
            let amount = stats.ready_for(owner)?;
            let start = spares.take(total)?;
            stats.count(amount, total as isize, 1);
            // SAFETY: a spare is such an allocation, and an address within it is not null.
            Some(unsafe { NonNull::new_unchecked(label(start.as_ptr(), total, HEADER, owner)) })
        },
    )
}

#[inline(always)]
pub fn malloc(size: usize) -> *mut c_void {
    #[inline(never)]
    fn slow_path(size: usize) -> *mut c_void {
        let total = size.saturating_add(HEADER);
        // SAFETY: the result is what `bill` takes.
        unsafe { bill(obtain(total), total, HEADER) }
    }
    malloc_at_once(size).map_or_else(|| slow_path(size), NonNull::as_ptr)
}

pub fn calloc(count: usize, size: usize) -> *mut c_void {
    let Some(total) = count.checked_mul(size).map(|size| size.saturating_add(HEADER)) else {
        return refuse();
    };
    options::pass_on();
    // SAFETY: any size may be asked for, and the result is what `bill` takes.
    unsafe { bill(je::calloc(1, total), total, HEADER) }
}

/// Like glibc's, rounds an alignment up to a power of two.
pub fn memalign(alignment: usize, size: usize) -> *mut c_void {
    let rounded = u32::try_from(alignment.max(HEADER)).map(u32::checked_next_power_of_two);
    let Ok(Some(offset)) = rounded else {
        return refuse();
    };
    let offset = offset as usize;
    let total = size.saturating_add(offset);
    options::pass_on();
    // SAFETY: the size is not zero, and the result is what `bill` takes.
    unsafe { bill(je::mallocx(total, align_flags(offset)), total, offset) }
}

/// # Safety
/// As C's `free`.
#[inline(always)]
pub unsafe fn free(block: *mut c_void) {
    #[inline(never)]
    unsafe fn slow_path(block: *mut c_void) {
        // SAFETY: the header records where the allocation starts and how it was asked for.
        unsafe {
            let header = header_of(block);
            refund(header);
            let offset = header.offset as usize;
            release(block.byte_sub(offset), header.total, align_flags(offset));
        }
    }
    // SAFETY: the block is live, and is given up once.
    unsafe {
        if !block.is_null() && free_at_once(block).is_none() {
            slow_path(block);
        }
    }
}

/// `free`, if it can be done without a call.
///
/// # Safety
/// As C's `free`, but not for null.
#[inline(always)]
unsafe fn free_at_once(block: *mut c_void) -> Option<()> {
    // SAFETY: the block is live.
    let Header { total, owner, offset } = unsafe { header_of(block) };
    if offset as usize != HEADER || total > spares::SMALL {
        return None;
    }
    with_own(
        #[inline(always)]
        |ThreadHeap { stats, spares }| {
            let amount = stats.ready_for(owner)?;
            // SAFETY: with that offset, the allocation starts at the header and was made with no flags.
            unsafe { spares.keep(block.byte_sub(HEADER), total) }
                .then(|| stats.count(amount, -(total as isize), -1))
        },
    )
}

/// Size 0 gives a live, empty block, as on skynet's own core.
///
/// # Safety
/// As C's `realloc`.
pub unsafe fn realloc(block: *mut c_void, size: usize) -> *mut c_void {
    if block.is_null() {
        return malloc(size);
    }
    // SAFETY: the header records where the allocation starts, and its alignment is kept.
    unsafe {
        let header = header_of(block);
        let offset = header.offset as usize;
        let total = size.saturating_add(offset);
        let start = je::rallocx(block.byte_sub(offset), total, align_flags(offset));
        refund(header);
        bill(start, total, offset)
    }
}

/// # Safety
/// As C's `malloc_usable_size`.
pub unsafe fn usable_size(block: *mut c_void) -> usize {
    if block.is_null() {
        return 0;
    }
    // SAFETY: the caller passes a live block.
    let header = unsafe { header_of(block) };
    header.total - header.offset as usize
}

/// Lua's allocator. Lua knows the old size, which saves jemalloc a lookup; 0 means unknown.
///
/// # Safety
/// `block` is null, or came from this function and `old_size` is its size or 0.
#[inline(always)]
pub unsafe fn lua_resize(block: *mut c_void, old_size: usize, size: usize) -> *mut c_void {
    // SAFETY: the block is jemalloc's, asked for with no flags and its size rounded up like this.
    unsafe {
        match (block.is_null(), old_size, size) {
            (true, _, 0) => {}
            (true, _, _) => return obtain(size.max(spares::STEP)),
            (false, 0, 0) => je::free(block),
            (false, _, 0) => release(block, old_size.max(spares::STEP), 0),
            (false, _, _) => return je::realloc(block, size.max(spares::STEP)),
        }
    }
    null_mut()
}

struct CoreHeap;

/// The size and flags to ask jemalloc for.
#[inline(always)]
fn request(size: usize, layout: Layout) -> (usize, c_int) {
    (size.max(spares::STEP), align_flags(layout.align()))
}

#[global_allocator]
static CORE_HEAP: CoreHeap = CoreHeap;

// SAFETY: jemalloc honours the size and alignment, and gets the same back on release.
unsafe impl GlobalAlloc for CoreHeap {
    #[inline(always)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: a layout's size is not zero here.
        let block = unsafe {
            match request(layout.size(), layout) {
                (size, 0) => obtain(size),
                (size, flags) => je::mallocx(size, flags),
            }
        };
        exhaustion::check(block.cast(), layout.size())
    }

    #[inline(always)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let (size, flags) = request(layout.size(), layout);
        // SAFETY: the caller passes the layout that the block was made with.
        unsafe { release(block.cast(), size, flags) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let (size, flags) = request(size, layout);
        // SAFETY: the block is jemalloc's, and the size is not zero.
        exhaustion::check(unsafe { je::rallocx(block.cast(), size, flags).cast() }, size)
    }
}

/// False if another `malloc` comes first, as when the library is opened with `dlopen`. Buffers
/// would then be made by one allocator and freed by the other.
pub fn serves_the_process() -> bool {
    type Malloc = unsafe extern "C" fn(usize) -> *mut c_void;
    type Free = unsafe extern "C" fn(*mut c_void);
    let process = libloading::os::unix::Library::this();
    // SAFETY: these are C's signatures, and the block goes back to the allocator that made it.
    unsafe {
        let (Ok(malloc), Ok(free)) = (process.get::<Malloc>("malloc"), process.get::<Free>("free")) else {
            return true;
        };
        let blocks = || thread_stats().map(ThreadStats::blocks);
        let before = blocks();
        let block = malloc(1);
        let counted = before.is_none() || blocks() != before;
        free(block);
        counted
    }
}

/// Runs before jemalloc's own constructor, which has the default priority.
#[used]
#[unsafe(link_section = ".init_array.00101")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn at_load() {
        options::pass_on();
        // SAFETY: the handler only stores a flag.
        unsafe { libc::pthread_atfork(None, None, Some(ledger::stop_recording)) };
    }
    at_load
};

#[cfg(test)]
mod tests {
    use super::*;

    fn billed_to(owner: u32, work: impl FnOnce()) -> usize {
        CurrentHandle::set(owner);
        work();
        CurrentHandle::set(0);
        ledger::bytes_of(owner)
    }

    #[test]
    fn a_block_is_refunded_to_its_owner_from_any_thread() {
        let mut address = 0;
        assert_eq!(billed_to(0x7001, || address = malloc(1000) as usize), 1000 + HEADER);
        // SAFETY: the block is live, and freed once.
        let freeing = std::thread::spawn(move || unsafe { free(address as *mut c_void) });
        freeing.join().unwrap();
        assert_eq!(ledger::bytes_of(0x7001), 0);
    }

    #[test]
    fn every_entry_point_pairs_with_realloc_and_free() {
        // SAFETY: each block is live while used, and freed once.
        let left = billed_to(0x7002, || unsafe {
            for alignment in [1, 16, 24, 64, 4096, 1 << 21] {
                let block = memalign(alignment, 100);
                assert_eq!(block as usize % alignment.next_power_of_two().max(16), 0);
                assert_eq!(usable_size(block), 100);
                block.cast::<u8>().write_bytes(7, 100);
                let block = realloc(block, 100_000);
                assert_eq!(block.cast::<u8>().add(99).read(), 7);
                free(block);
            }
            for block in [calloc(5, 0), calloc(1, 24), malloc(0)] {
                assert!(!block.is_null() && (block as usize).is_multiple_of(16));
                free(block);
            }
            assert!(calloc(usize::MAX / 2, 4).is_null());
        });
        assert_eq!(left, 0);
    }
}
