//! Runnable tasks: a run-next slot in front of a first-in, first-out queue.
//!
//! Protocol: only the owning worker fills the slot, and only when it is empty. A thief empties it
//! with a compare-and-swap, so it removes only the task that it got. The owner uses plain loads and
//! stores, so both may get the same task; its mailbox then lets one of them run it. No task is
//! lost. The queue is under a lock; `len` mirrors its length so that others can look without
//! writing.

use crate::base::atomic_ref::AtomicRef;
use crate::base::machine::prefetch;
use crate::base::spin::SpinLock;
use crate::base::sync::atomic::{AtomicUsize, Ordering};
use crate::base::sync::const_unless_loom;
use std::collections::VecDeque;

/// An emptied queue keeps room for this many tasks (32 KiB) and frees more. Guessed.
const KEPT_CAPACITY: usize = 4096;

pub struct RunQueue<T: Sync + 'static> {
    next: AtomicRef<T>,
    len: AtomicUsize,
    tasks: SpinLock<VecDeque<&'static T>>,
}

impl<T: Sync> RunQueue<T> {
    const_unless_loom! {
        pub fn new() -> Self {
            Self {
                next: AtomicRef::empty(),
                len: AtomicUsize::new(0),
                tasks: SpinLock::new(VecDeque::new()),
            }
        }
    }

    #[inline(always)]
    fn edit<R>(&self, change: impl FnOnce(&mut VecDeque<&'static T>) -> R) -> R {
        let mut tasks = self.tasks.lock();
        let result = change(&mut tasks);
        self.len.store(tasks.len(), Ordering::Relaxed);
        result
    }

    /// Tasks in the queue, leaving out the slot.
    #[inline(always)]
    pub fn backlog(&self) -> usize {
        self.len.load(Ordering::Relaxed)
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.backlog() == 0 && self.next.load().is_none()
    }

    /// For the owner only.
    #[inline(always)]
    pub fn push_next(&self, task: &'static T) {
        match self.next.load() {
            None => self.next.store(Some(task)),
            Some(_) => self.push_back(task),
        }
    }

    #[inline]
    pub fn push_back(&self, task: &'static T) {
        self.edit(|tasks| tasks.push_back(task));
    }

    pub fn extend_back(&self, more: &[&'static T]) {
        self.edit(|tasks| tasks.extend(more));
    }

    pub fn extend_front(&self, more: &[&'static T]) {
        self.edit(|tasks| more.iter().rev().for_each(|task| tasks.push_front(task)));
    }

    /// For the owner only.
    #[inline(always)]
    pub fn pop_next(&self) -> Option<&'static T> {
        self.pop_next_if(|_| true)
    }

    #[inline(always)]
    pub fn pop_next_if(&self, wanted: impl FnOnce(&T) -> bool) -> Option<&'static T> {
        self.next.load().filter(|task| wanted(task)).inspect(|_| self.next.clear())
    }

    pub fn steal_next(&self) -> Option<&'static T> {
        self.next.take()
    }

    #[inline(always)]
    pub fn pop_front(&self) -> Option<&'static T> {
        if self.backlog() == 0 {
            return None;
        }
        self.edit(|tasks| {
            // With thousands of tasks, the one after this is not in the cache.
            tasks.get(1).inspect(|&&task| prefetch(task));
            tasks.pop_front()
        })
    }

    /// Up to `most` tasks from the queue, oldest first.
    pub fn steal(&self, most: usize) -> Vec<&'static T> {
        self.steal_until(most, |_| false)
    }

    /// The same, but stops after a task for which `is_last` holds.
    pub fn steal_until(&self, most: usize, is_last: impl Fn(&T) -> bool) -> Vec<&'static T> {
        if self.backlog() == 0 {
            return Vec::new();
        }
        self.edit(|tasks| {
            let last = tasks.iter().take(most).position(|task| is_last(task));
            tasks.drain(..last.map_or(most.min(tasks.len()), |last| last + 1)).collect()
        })
    }

    /// What is in the slot, and the tasks behind the first `keep`.
    pub fn split_off(&self, keep: usize) -> Vec<&'static T> {
        let mut taken = Vec::from_iter(self.steal_next());
        if self.backlog() > keep {
            self.edit(|tasks| taken.extend(tasks.drain(keep.min(tasks.len())..)));
        }
        taken
    }

    /// Half of the queue, or else what is in the slot.
    pub fn steal_half(&self) -> Vec<&'static T> {
        match self.backlog() {
            0 => self.steal_next().into_iter().collect(),
            len => self.steal(len.div_ceil(2)),
        }
    }

    pub fn steal_all(&self) -> Vec<&'static T> {
        self.split_off(0)
    }

    /// Gives back the memory of a burst.
    pub fn trim(&self) {
        self.edit(|tasks| tasks.shrink_to(KEPT_CAPACITY));
    }
}
