//! An owned `malloc` block: the form of every buffer that crosses the C boundary.

use super::heap;
use std::alloc::{Layout, handle_alloc_error};
use std::ffi::c_void;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::{ptr, slice};

/// The pointer may be null whatever the length, because skynet lets a sender pass any pair.
pub struct Block {
    data: *mut u8,
    len: usize,
}

// SAFETY: the block has one owner, and any thread may free it.
unsafe impl Send for Block {}

impl Block {
    pub const NULL: Self = Self { data: ptr::null_mut(), len: 0 };

    /// # Safety
    /// `data` is null, or a `malloc` block that the caller gives up. [`Self::bytes`] may be
    /// called only if it holds `len` bytes.
    #[inline(always)]
    pub unsafe fn from_raw(data: *mut c_void, len: usize) -> Self {
        Self { data: data.cast(), len }
    }

    /// A copy of `len` bytes at `source` with a NUL after them, or `None` without the memory.
    ///
    /// # Safety
    /// `source` is readable for `len` bytes, unless no allocation could be that large.
    #[inline(always)]
    pub unsafe fn try_copy(source: *const u8, len: usize) -> Option<Self> {
        let data = heap::malloc(len.checked_add(1)?).cast::<u8>();
        if data.is_null() {
            return None;
        }
        // SAFETY: the fresh block holds `len + 1` bytes, and the caller vouches for `source`.
        unsafe {
            data.copy_from_nonoverlapping(source, len);
            data.add(len).write(0);
        }
        Some(Self { data, len })
    }

    #[inline]
    pub fn try_copy_of(bytes: &[u8]) -> Option<Self> {
        // SAFETY: a slice is readable for its length.
        unsafe { Self::try_copy(bytes.as_ptr(), bytes.len()) }
    }

    /// For small texts: without the memory, the process aborts.
    #[inline]
    pub fn copy_of(bytes: &[u8]) -> Self {
        Self::try_copy_of(bytes).unwrap_or_else(|| handle_alloc_error(Layout::for_value(bytes)))
    }

    /// Lets `fill` write into a new block. It returns the start of its buffer that it filled.
    pub fn filled_by<E: From<rustix::io::Errno>>(
        capacity: usize,
        fill: impl FnOnce(&mut [MaybeUninit<u8>]) -> Result<&mut [u8], E>,
    ) -> Result<Self, E> {
        let data = heap::malloc(capacity).cast::<u8>();
        if data.is_null() {
            return Err(rustix::io::Errno::NOMEM.into());
        }
        let mut block = Self { data, len: 0 };
        // SAFETY: the fresh block holds `capacity` bytes, and nothing else refers to it.
        let filled = fill(unsafe { slice::from_raw_parts_mut(data.cast(), capacity) })?;
        assert!(filled.as_ptr() == data && filled.len() <= capacity);
        block.len = filled.len();
        Ok(block)
    }

    #[inline(always)]
    pub fn as_ptr(&self) -> *mut c_void {
        self.data.cast()
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes(&self) -> &[u8] {
        if self.data.is_null() {
            return &[];
        }
        // SAFETY: each constructor makes sure of, or is promised, `len` initialised bytes.
        unsafe { slice::from_raw_parts(self.data, self.len) }
    }

    /// Hands the block to C, which must free it.
    #[inline(always)]
    pub fn into_raw(self) -> *mut c_void {
        ManuallyDrop::new(self).as_ptr()
    }
}

impl Drop for Block {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the pointer is null or a `malloc` block, and this is its only owner.
        unsafe { heap::free(self.data.cast()) }
    }
}
