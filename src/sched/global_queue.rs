//! Runnable tasks that have no worker: woken by another thread, or left by one that blocks or parks.
//! The oldest leaves first, so a task keeps its place however often it moves.
//!
//! Protocol: a lock, with the length and the oldest time mirrored so that others can look without
//! writing. A move also holds the lock of the worker's queue, which it takes first.

use super::run_queue::{KEPT_CAPACITY, Runnable};
use crate::base::clock::SECOND;
use crate::base::spin::SpinLock;
use crate::base::sync::atomic::{AtomicU32, Ordering::Relaxed};
use crate::base::sync::const_unless_loom;
use std::cmp::Ordering;
use std::collections::BinaryHeap;
// Only a hint, so loom need not model it.
use std::sync::atomic::AtomicU64 as TimeHint;

/// A clock that is this far behind an earlier reading has stepped back. Guessed: longer than a
/// thread is preempted for.
const STEP: u64 = SECOND / 4;

/// Greater is older. The number keeps tasks of one time in order.
struct Entry<T: 'static>(Runnable<T>, u64);

impl<T> Ord for Entry<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        (other.0.since, other.1).cmp(&(self.0.since, self.1))
    }
}

impl<T> PartialOrd for Entry<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Entry<T> {
    fn eq(&self, other: &Self) -> bool {
        self.1 == other.1
    }
}

impl<T> Eq for Entry<T> {}

pub struct Tasks<T: 'static> {
    heap: BinaryHeap<Entry<T>>,
    pushes: u64,
    newest: u64,
}

impl<T> Tasks<T> {
    pub fn push(&mut self, runnable: Runnable<T>, now: u64) {
        // Otherwise those from before the step would wait until the clock got back to them.
        if self.newest.saturating_sub(now) > STEP {
            let clamp =
                |Entry(old, number): Entry<T>| Entry(Runnable { since: old.since.min(now), ..old }, number);
            (self.heap, self.newest) = (std::mem::take(&mut self.heap).into_iter().map(clamp).collect(), now);
        }
        (self.pushes, self.newest) = (self.pushes + 1, self.newest.max(runnable.since));
        self.heap.push(Entry(runnable, self.pushes));
    }

    pub fn pop_if(&mut self, wanted: impl FnOnce(u64) -> bool) -> Option<Runnable<T>> {
        self.heap.peek().filter(|oldest| wanted(oldest.0.since))?;
        self.heap.pop().map(|entry| entry.0)
    }
}

pub struct GlobalQueue<T: 'static> {
    len: AtomicU32,
    oldest: TimeHint,
    tasks: SpinLock<Tasks<T>>,
}

impl<T> GlobalQueue<T> {
    const_unless_loom! {
        pub fn new() -> Self {
            let tasks = SpinLock::new(Tasks { heap: BinaryHeap::new(), pushes: 0, newest: 0 });
            Self { len: AtomicU32::new(0), oldest: TimeHint::new(0), tasks }
        }
    }

    pub fn edit<R>(&self, change: impl FnOnce(&mut Tasks<T>) -> R) -> R {
        let mut tasks = self.tasks.lock();
        let result = change(&mut tasks);
        self.oldest.store(tasks.heap.peek().map_or(0, |oldest| oldest.0.since), Relaxed);
        self.len.store(tasks.heap.len() as u32, Relaxed);
        result
    }

    pub fn pop(&self) -> Option<&'static T> {
        self.edit(|tasks| tasks.pop_if(|_| true)).map(|runnable| runnable.task)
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
        let is_spent = |heap: &BinaryHeap<_>| heap.is_empty() && heap.capacity() > KEPT_CAPACITY;
        drop(self.edit(|Tasks { heap, .. }| is_spent(heap).then(|| std::mem::take(heap))));
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn tasks_of_one_time_and_from_before_a_step_back_leave_in_order() {
        let global = GlobalQueue::new();
        for (task, now) in [0, 1, 2, 3, 4, 5].iter().zip([9, 9, 9, 9, 1, 2].map(|seconds| seconds * SECOND)) {
            global.edit(|tasks| tasks.push(Runnable::new(task, now), now));
        }
        assert_eq!(Vec::from_iter(std::iter::from_fn(|| global.pop().copied())), [0, 1, 2, 3, 4, 5]);
    }
}
