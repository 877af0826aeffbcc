//! What each thread has of the heap: its spare blocks, and its part of the ledger. Both come at its
//! first allocation and go when it ends.

use super::ledger::{self, ThreadStats};
use super::spares::Spares;
use super::{exhaustion, options};
use crate::base::machine::thread_word;
use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::OnceLock;
use tikv_jemalloc_sys as je;

/// It is not `Sync`, so no reference to it leaves its thread.
#[repr(C)]
pub(super) struct ThreadHeap {
    pub stats: &'static ThreadStats,
    pub spares: Spares,
}

thread_word! {
    /// Not truly static: it lasts until `destroy`.
    OwnHeap: Option<&'static ThreadHeap>
}

/// `None` also if this thread has no heap yet, or no longer.
#[inline(always)]
pub(super) fn with_own<R>(visit: impl FnOnce(&ThreadHeap) -> Option<R>) -> Option<R> {
    visit(OwnHeap::get()?)
}

#[inline(always)]
pub fn thread_stats() -> Option<&'static ThreadStats> {
    Some(OwnHeap::get().or_else(create)?.stats)
}

/// Gives up this thread's spares, if there are many.
pub fn trim() {
    OwnHeap::get().inspect(|heap| heap.spares.trim());
}

#[cold]
fn create() -> Option<&'static ThreadHeap> {
    // A pthread key, because registering a Rust thread-local's destructor calls `calloc`.
    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    let key = (*KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: the call only fills in the key, and does not allocate.
        (unsafe { libc::pthread_key_create(&mut key, Some(destroy)) } == 0).then_some(key)
    }))?;
    // SAFETY: it is all atomics, for which zero is a value, and it is never freed.
    let stats = ledger::borrow(|| unsafe { zeroed::<ThreadStats>().as_ref() });
    let memory = zeroed::<ThreadHeap>();
    // SAFETY: all zeros is an empty `Spares`, and the memory lasts until this thread has no user of it.
    let heap = unsafe {
        (&raw mut (*memory.as_ptr()).stats).write(stats);
        memory.as_ref()
    };
    if options::must_see_every_call() {
        heap.spares.disable();
    }
    // Set first: the next call may allocate.
    OwnHeap::set(Some(heap));
    // SAFETY: the key is live, and the value is what `destroy` takes.
    unsafe { libc::pthread_setspecific(key, memory.as_ptr().cast()) };
    Some(heap)
}

/// # Safety
/// `memory` is the heap of this thread, which is ending.
unsafe extern "C" fn destroy(memory: *mut c_void) {
    if let Some(heap) = OwnHeap::get() {
        OwnHeap::set(None);
        heap.spares.clear();
        ledger::give_back(heap.stats);
    }
    // SAFETY: `zeroed` made it, and the only way to it has just been cleared.
    unsafe { je::free(memory) };
}

/// Large ones come from fresh pages, which stay untouched until they are used.
fn zeroed<T>() -> NonNull<T> {
    // SAFETY: neither of our types has a size of zero.
    let memory =
        unsafe { je::mallocx(size_of::<T>(), je::MALLOCX_ZERO | je::MALLOCX_ALIGN(align_of::<T>())) };
    NonNull::new(memory.cast()).unwrap_or_else(|| exhaustion::abort(size_of::<T>()))
}
