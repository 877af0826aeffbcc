//! The heap of an `ALLOC=system` build: the C library's, with no figures.

use super::exhaustion::check;
use std::ffi::{CStr, c_int, c_void};
use std::ptr::NonNull;

pub use libc::free;

pub const IS_JEMALLOC: bool = false;

pub fn malloc(size: usize) -> *mut c_void {
    // SAFETY: any size may be asked for.
    check(unsafe { libc::malloc(size) }, size)
}

/// The C library has no quicker way.
pub fn malloc_at_once(_size: usize) -> Option<NonNull<c_void>> {
    None
}

/// # Safety
/// As C's `realloc`.
pub unsafe fn realloc(block: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: as the caller promises.
    check(unsafe { libc::realloc(block, size) }, size)
}

pub fn calloc(count: usize, size: usize) -> *mut c_void {
    // SAFETY: any size may be asked for.
    check(unsafe { libc::calloc(count, size) }, count.checked_mul(size).unwrap_or(0))
}

pub fn memalign(alignment: usize, size: usize) -> *mut c_void {
    // SAFETY: any size may be asked for, and a bad alignment is refused.
    check(unsafe { libc::memalign(alignment, size) }, size)
}

/// # Safety
/// `block` is null or came from this function.
pub unsafe fn lua_resize(block: *mut c_void, _old_size: usize, size: usize) -> *mut c_void {
    // SAFETY: such a block is an ordinary `malloc` block.
    unsafe {
        if size == 0 {
            free(block);
            return std::ptr::null_mut();
        }
        libc::realloc(block, size)
    }
}

pub fn figure(_name: &CStr) -> Option<usize> {
    None
}

pub fn refresh_figures() -> bool {
    false
}

/// # Safety
/// Nothing is asked here; the signature is jemalloc's.
pub unsafe fn control<T: Copy + Default>(_name: &CStr, _new: Option<T>) -> Result<T, c_int> {
    Err(libc::ENOENT)
}

pub fn print_statistics(_options: Option<&CStr>) {}

pub fn trim() {}

pub fn start_purging() {}

pub fn serves_the_process() -> bool {
    true
}

pub fn thread_stats() -> Option<&'static super::ledger::ThreadStats> {
    None
}
