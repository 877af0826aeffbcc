//! Where a state's first small objects go: its libraries' names and functions, which last as long as
//! it does. Handing them out of one block saves hundreds of allocations and frees in each launch.

use std::cell::Cell;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

/// jemalloc's largest small size, less room for the core's header. The smallest service fills it.
const CAPACITY: usize = (14 << 10) - 64;
/// Larger blocks are mostly tables that are still growing, and space here is never reused.
const LARGEST_OBJECT: usize = 128;

/// As aligned as Lua needs.
type Word = u64;
type Block = MaybeUninit<[Word; CAPACITY / size_of::<Word>()]>;

pub struct Nursery {
    block: NonNull<Block>,
    used: Cell<usize>,
}

impl Nursery {
    pub fn new() -> Self {
        Self { block: Box::leak(Box::new_uninit()).into(), used: Cell::new(0) }
    }

    #[inline(always)]
    pub fn allocate(&self, size: usize) -> Option<*mut c_void> {
        let start = self.used.get();
        ((1..=LARGEST_OBJECT).contains(&size) && start + size <= CAPACITY).then(|| {
            self.used.set(start + size.next_multiple_of(size_of::<Word>()));
            self.block.as_ptr().cast::<c_void>().wrapping_byte_add(start)
        })
    }

    #[inline(always)]
    pub fn holds(&self, object: *mut c_void) -> bool {
        object.addr().wrapping_sub(self.block.addr().get()) < CAPACITY
    }
}

impl Drop for Nursery {
    fn drop(&mut self) {
        // SAFETY: `new` leaked this box, and the state that used it has been closed.
        drop(unsafe { Box::from_raw(self.block.as_ptr()) });
    }
}
