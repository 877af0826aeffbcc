//! A lock for sections of a few dozen instructions.
//!
//! Protocol: `lock` sets the flag with Acquire and the guard clears it with Release. Unlocking
//! is a plain store, so a section costs one atomic instruction where a parking mutex costs two.
//! A waiter spins, then yields, then sleeps, so a preempted holder gets its processor back.
//! It never allocates, so the allocator may use it.

use super::sync::atomic::{AtomicBool, Ordering};
use super::sync::{UnsafeCell, const_unless_loom};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

#[derive(Default)]
pub struct SpinLock<T> {
    locked: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: the flag lets one thread at a time reach the value.
unsafe impl<T: Send> Sync for SpinLock<T> {}

impl<T> SpinLock<T> {
    const_unless_loom! {
        pub fn new(value: T) -> Self {
            Self { locked: AtomicBool::new(false), value: UnsafeCell::new(value) }
        }
    }

    #[inline(always)]
    pub fn lock(&self) -> Guard<'_, T> {
        if !self.try_acquire() {
            self.wait();
        }
        Guard(self, PhantomData)
    }

    #[inline(always)]
    fn try_acquire(&self) -> bool {
        self.locked.compare_exchange(false, true, Ordering::Acquire, Ordering::Relaxed).is_ok()
    }

    #[cfg(not(loom))]
    #[cold]
    fn wait(&self) {
        /// Yields before sleeping; a yield does nothing for a holder on another processor's
        /// run queue. Guessed, as is the sleep.
        const YIELDS: u32 = 16;
        const SLEEP: std::time::Duration = std::time::Duration::from_micros(50);

        let backoff = crossbeam_utils::Backoff::new();
        let mut yields = 0;
        while self.locked.load(Ordering::Relaxed) || !self.try_acquire() {
            if yields == YIELDS {
                std::thread::sleep(SLEEP);
            } else {
                backoff.snooze();
                yields += u32::from(backoff.is_completed());
            }
        }
    }

    #[cfg(loom)]
    fn wait(&self) {
        while self.locked.load(Ordering::Relaxed) || !self.try_acquire() {
            loom::thread::yield_now();
        }
    }
}

pub struct Guard<'a, T>(&'a SpinLock<T>, PhantomData<&'a mut T>);

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the guard holds the lock for as long as the borrow lasts.
        self.0.value.with_mut(|value| unsafe { &*value })
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the guard holds the lock, and is itself borrowed exclusively.
        self.0.value.with_mut(|value| unsafe { &mut *value })
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.locked.store(false, Ordering::Release);
    }
}
