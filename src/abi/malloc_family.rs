//! The C library's allocator, replaced for the whole process. All of it, because a block from one
//! entry point may be given to any other.

use crate::memory::heap;
use rustix::param::page_size;
use std::ffi::{c_int, c_void};

macro_rules! replace {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty = $body:expr;)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            #[allow(unused_unsafe)]
            // SAFETY: the caller keeps the C function's rules.
            unsafe { $body }
        }
    )*};
}

replace! {
    malloc(size: usize) -> *mut c_void = heap::malloc(size);
    calloc(count: usize, size: usize) -> *mut c_void = heap::calloc(count, size);
    realloc(block: *mut c_void, size: usize) -> *mut c_void = heap::realloc(block, size);
    reallocarray(block: *mut c_void, count: usize, size: usize) -> *mut c_void =
        count.checked_mul(size).map_or_else(heap::refuse, |size| heap::realloc(block, size));
    free(block: *mut c_void) -> () = heap::free(block);
    memalign(alignment: usize, size: usize) -> *mut c_void = heap::memalign(alignment, size);
    aligned_alloc(alignment: usize, size: usize) -> *mut c_void = heap::memalign(alignment, size);
    posix_memalign(block: *mut *mut c_void, alignment: usize, size: usize) -> c_int =
        super::skynet_malloc::skynet_posix_memalign(block, alignment, size);
    valloc(size: usize) -> *mut c_void = heap::memalign(page_size(), size);
    pvalloc(size: usize) -> *mut c_void =
        heap::memalign(page_size(), size.checked_next_multiple_of(page_size()).unwrap_or(size));
    malloc_usable_size(block: *mut c_void) -> usize = heap::usable_size(block);
    // Before glibc 2.25 the loader makes thread-local storage with this, and releases it with `free`.
    __libc_memalign(alignment: usize, size: usize) -> *mut c_void = heap::memalign(alignment, size);
}
