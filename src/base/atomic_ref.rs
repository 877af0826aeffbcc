//! An atomic `Option<&'static T>`. Stores release and loads acquire.

use super::sync::atomic::{AtomicPtr, Ordering};
use super::sync::const_unless_loom;
use std::ptr;

pub struct AtomicRef<T: Sync + 'static>(AtomicPtr<T>);

impl<T: Sync> Default for AtomicRef<T> {
    fn default() -> Self {
        Self::empty()
    }
}

impl<T: Sync> AtomicRef<T> {
    const_unless_loom! {
        pub fn empty() -> Self {
            Self(AtomicPtr::new(ptr::null_mut()))
        }
    }

    #[inline(always)]
    pub fn load(&self) -> Option<&'static T> {
        // SAFETY: only null or a `&'static T` is ever stored.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
    }

    #[inline(always)]
    pub fn store(&self, value: Option<&'static T>) {
        let pointer = value.map_or(ptr::null(), ptr::from_ref);
        self.0.store(pointer.cast_mut(), Ordering::Release);
    }

    #[inline(always)]
    pub fn clear(&self) {
        #[cfg(not(loom))]
        self.store(None);
        // Loom lets a compare-and-swap succeed on a value that a plain store has already replaced,
        // which no processor does.
        #[cfg(loom)]
        self.0.swap(ptr::null_mut(), Ordering::Relaxed);
    }

    /// Empties the cell; of several racing callers, one gets the value.
    #[inline(always)]
    pub fn take(&self) -> Option<&'static T> {
        let value = self.load()?;
        let seen = ptr::from_ref(value).cast_mut();
        self.0
            .compare_exchange(seen, ptr::null_mut(), Ordering::Acquire, Ordering::Relaxed)
            .ok()
            .map(|_| value)
    }
}
