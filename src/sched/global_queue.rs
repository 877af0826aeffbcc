//! Runnable tasks that have no worker: woken by another thread, or left by one that blocks or parks.
//! The oldest leaves first, so a task keeps its place however often it moves.
//!
//! Protocol: a lock, with the length and the oldest time mirrored so that others can look without
//! writing. A move also holds the lock of the worker's queue, which it takes first.

use super::run_queue::{KEPT_CAPACITY, Runnable};
use crate::base::spin::SpinLock;
use crate::base::sync::atomic::{AtomicU32, Ordering::Relaxed};
use crate::base::sync::const_unless_loom;
use std::cmp::Ordering;
use std::collections::BinaryHeap;
// Only a hint, so loom need not model it.
use std::sync::atomic::AtomicU64 as TimeHint;

/// Greater is older.
impl<T> Ord for Runnable<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.since.cmp(&self.since)
    }
}

impl<T> PartialOrd for Runnable<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Runnable<T> {
    fn eq(&self, other: &Self) -> bool {
        self.since == other.since
    }
}

impl<T> Eq for Runnable<T> {}

pub struct GlobalQueue<T: 'static> {
    len: AtomicU32,
    oldest: TimeHint,
    tasks: SpinLock<BinaryHeap<Runnable<T>>>,
}

impl<T> GlobalQueue<T> {
    const_unless_loom! {
        pub fn new() -> Self {
            Self { len: AtomicU32::new(0), oldest: TimeHint::new(0), tasks: SpinLock::new(BinaryHeap::new()) }
        }
    }

    pub fn edit<R>(&self, change: impl FnOnce(&mut BinaryHeap<Runnable<T>>) -> R) -> R {
        let mut tasks = self.tasks.lock();
        let result = change(&mut tasks);
        self.oldest.store(tasks.peek().map_or(0, |oldest| oldest.since), Relaxed);
        self.len.store(tasks.len() as u32, Relaxed);
        result
    }

    pub fn pop(&self) -> Option<&'static T> {
        self.edit(BinaryHeap::pop).map(|runnable| runnable.task)
    }

    #[inline(always)]
    pub fn waiting(&self) -> usize {
        self.len.load(Relaxed) as usize
    }

    /// The `since` of the task that would leave next.
    pub fn oldest(&self) -> u64 {
        self.oldest.load(Relaxed)
    }

    /// Gives back the memory of a burst.
    pub fn trim(&self) {
        drop(self.edit(|tasks| {
            (tasks.is_empty() && tasks.capacity() > KEPT_CAPACITY).then(|| std::mem::take(tasks))
        }));
    }
}
