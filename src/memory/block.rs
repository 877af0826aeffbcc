//! An owned `malloc` block: the form of every buffer that crosses the C boundary.

use super::heap;
use std::ffi::c_void;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr;
use std::slice;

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

    /// [`Self::copy_of`] for a copy that is small and needs no call of the allocator. Null stays null.
    ///
    /// # Safety
    /// `source` is null or readable for `len` bytes.
    #[inline(always)]
    pub unsafe fn copy_at_once(source: *const u8, len: usize) -> Option<Self> {
        if source.is_null() {
            return (len == 0).then_some(Self::NULL);
        }
        let data = heap::malloc_at_once(len.checked_add(1)?)?.as_ptr();
        // SAFETY: the block is fresh, and the caller vouches for `source`.
        Some(unsafe { Self::filled_from(data, source, len) })
    }

    /// # Safety
    /// `data` is a fresh block of `len + 1` bytes, and `source` is readable for `len`.
    #[inline(always)]
    unsafe fn filled_from(data: *mut c_void, source: *const u8, len: usize) -> Self {
        let data = data.cast::<u8>();
        // SAFETY: as the caller promises.
        unsafe {
            data.add(len).write(0);
            // Two moves that overlap cost less than a call, and most messages are this short.
            let both_ends = |width| {
                data.copy_from_nonoverlapping(source, width);
                data.add(len - width).copy_from_nonoverlapping(source.add(len - width), width);
            };
            match len {
                16..=32 => both_ends(16),
                8..16 => both_ends(8),
                _ => data.copy_from_nonoverlapping(source, len),
            }
        }
        Self { data, len }
    }

    /// With a NUL after the bytes.
    #[inline(always)]
    pub fn copy_of(bytes: &[u8]) -> Self {
        // SAFETY: the block is fresh, and a slice is readable for its length.
        unsafe { Self::filled_from(heap::malloc(bytes.len() + 1), bytes.as_ptr(), bytes.len()) }
    }

    /// The same for a text in several parts.
    #[inline(always)]
    pub fn joined<const N: usize>(parts: [&[u8]; N]) -> Self {
        let len = parts.iter().map(|part| part.len()).sum();
        let data = heap::malloc(len + 1).cast::<u8>();
        // SAFETY: the fresh block holds all the parts and one byte more.
        unsafe {
            let copy = |at: *mut u8, part: &[u8]| {
                at.copy_from_nonoverlapping(part.as_ptr(), part.len());
                at.add(part.len())
            };
            parts.into_iter().fold(data, copy).write(0);
        }
        Self { data, len }
    }

    /// Lets `fill` write into a new block. It returns the start of its buffer that it filled.
    pub fn filled_by<E>(
        capacity: usize,
        fill: impl FnOnce(&mut [MaybeUninit<u8>]) -> Result<&mut [u8], E>,
    ) -> Result<Self, E> {
        let data = heap::malloc(capacity).cast::<u8>();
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
