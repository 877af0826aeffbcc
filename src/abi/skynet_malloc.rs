//! `skynet_malloc.h`. C sees most of these as macros for the C library's names; the symbols are
//! for other languages.

use crate::memory::{Block, heap, huge_pages, lua_bytes};
use std::ffi::{c_char, c_int, c_void};

/// The same as `malloc`.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_malloc(sz: usize) -> *mut c_void {
    heap::malloc(sz)
}

/// The same as `calloc`.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_calloc(nmemb: usize, size: usize) -> *mut c_void {
    heap::calloc(nmemb, size)
}

/// The same as `realloc`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_realloc(ptr: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: the caller keeps `realloc`'s rules.
    unsafe { heap::realloc(ptr, size) }
}

/// The same as `free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_free(ptr: *mut c_void) {
    // SAFETY: the caller keeps `free`'s rules.
    unsafe { heap::free(ptr) }
}

/// The same as `memalign`.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_memalign(alignment: usize, size: usize) -> *mut c_void {
    heap::memalign(alignment, size)
}

/// The same as `aligned_alloc`.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_aligned_alloc(alignment: usize, size: usize) -> *mut c_void {
    heap::memalign(alignment, size)
}

/// The same as `posix_memalign`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_posix_memalign(
    memptr: *mut *mut c_void,
    alignment: usize,
    size: usize,
) -> c_int {
    if memptr.is_null() || !alignment.is_power_of_two() || alignment < size_of::<usize>() {
        return libc::EINVAL;
    }
    let block = heap::memalign(alignment, size);
    if block.is_null() {
        return libc::ENOMEM;
    }
    // SAFETY: the rule at the top of this folder.
    unsafe { memptr.write(block) };
    0
}

/// A `malloc` copy of a string, for the caller to free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_strdup(str: *const c_char) -> *mut c_char {
    Block::copy_of(required_text!(str, std::ptr::null_mut()).to_bytes()).into_raw().cast()
}

/// Lua's allocator; `nsize` 0 frees. Its blocks are not billed to a service, and only it may resize
/// or free them. `osize` is the block's present size, or 0 if that is unknown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_lalloc(ptr: *mut c_void, osize: usize, nsize: usize) -> *mut c_void {
    // SAFETY: the caller keeps the rules above.
    let resized = unsafe { heap::lua_resize(ptr, osize, nsize) };
    huge_pages::note_use(resized.addr(), nsize);
    if nsize == 0 || !resized.is_null() {
        // For a new block, Lua passes the object's type instead.
        lua_bytes::record(if ptr.is_null() { 0 } else { osize }, nsize);
    }
    resized
}
