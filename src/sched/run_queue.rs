//! A worker's runnable tasks: those woken in the running slice, and behind them the backlog, oldest
//! first. The first task that a turn wakes goes next, from a slot that needs no lock.
//!
//! Protocol: only the owning worker fills the slot, and only when it is empty. A thief empties it
//! with a compare-and-swap, so it removes only the task that it got. The owner uses plain loads and
//! stores, so both may get the same task; its mailbox then lets one of them run it. No task is
//! lost. The lists are under a lock, and their lengths are mirrored so that others can look without
//! writing. Tasks move between two queues under both locks, taken in order of rank.

use super::global_queue::GlobalQueue;
use crate::base::atomic_ref::AtomicRef;
use crate::base::machine::prefetch;
use crate::base::spin::SpinLock;
use crate::base::sync::atomic::{AtomicU32, Ordering::Relaxed};
use crate::base::sync::const_unless_loom;
use std::collections::VecDeque;

/// An emptied list keeps room for this many tasks (24 KiB) and frees more. Guessed.
pub const KEPT_CAPACITY: usize = 1024;
/// The most tasks that move under one hold of the locks, which then lasts a few microseconds. As in Go.
const BATCH: usize = 128;

pub struct Runnable<T: 'static> {
    pub task: &'static T,
    /// The cheap clock when it began to wait.
    pub since: u64,
    /// Messages that it may still read to catch up.
    pub owed: u32,
}

impl<T> Runnable<T> {
    #[inline(always)]
    pub fn new(task: &'static T, since: u64) -> Self {
        Self { task, since, owed: 0 }
    }
}

impl<T> Clone for Runnable<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Runnable<T> {}

struct Lists<T: 'static> {
    woken: VecDeque<&'static T>,
    backlog: VecDeque<Runnable<T>>,
}

impl<T> Lists<T> {
    fn prepend(&mut self, older: impl Iterator<Item = Runnable<T>>) {
        let before = self.backlog.len();
        self.backlog.extend(older);
        self.backlog.rotate_right(self.backlog.len() - before);
    }
}

pub struct RunQueue<T: Sync + 'static> {
    next: AtomicRef<T>,
    /// Of both lists.
    len: AtomicU32,
    woken_len: AtomicU32,
    lists: SpinLock<Lists<T>>,
    rank: usize,
}

impl<T: Sync> RunQueue<T> {
    const_unless_loom! {
        /// Queues that exchange tasks differ in `rank`.
        pub fn new(rank: usize) -> Self {
            Self {
                next: AtomicRef::empty(),
                len: AtomicU32::new(0),
                woken_len: AtomicU32::new(0),
                lists: SpinLock::new(Lists { woken: VecDeque::new(), backlog: VecDeque::new() }),
                rank,
            }
        }
    }

    #[inline(always)]
    fn edit<R>(&self, change: impl FnOnce(&mut Lists<T>) -> R) -> R {
        let mut lists = self.lists.lock();
        let result = change(&mut lists);
        self.len.store((lists.woken.len() + lists.backlog.len()) as u32, Relaxed);
        self.woken_len.store(lists.woken.len() as u32, Relaxed);
        result
    }

    fn edit_with<R>(&self, other: &Self, change: impl FnOnce(&mut Lists<T>, &mut Lists<T>) -> R) -> R {
        if self.rank < other.rank {
            self.edit(|ours| other.edit(|theirs| change(ours, theirs)))
        } else {
            other.edit(|theirs| self.edit(|ours| change(ours, theirs)))
        }
    }

    /// Leaves out the slot.
    #[inline(always)]
    pub fn waiting(&self) -> usize {
        self.len.load(Relaxed) as usize
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.waiting() == 0 && self.next.load().is_none()
    }

    #[inline(always)]
    pub fn has_woken(&self) -> bool {
        self.woken_len.load(Relaxed) > 0 || self.next.load().is_some()
    }

    /// For the owner only.
    #[inline(always)]
    pub fn push_woken(&self, task: &'static T) {
        if self.next.load().is_none() {
            self.next.store(Some(task));
        } else {
            self.push_woken_locked(task);
        }
    }

    #[inline(never)]
    fn push_woken_locked(&self, task: &'static T) {
        self.edit(|lists| lists.woken.push_back(task));
    }

    /// For the owner only.
    #[inline(always)]
    pub fn pop_woken(&self) -> Option<&'static T> {
        match self.pop_slot() {
            None if self.woken_len.load(Relaxed) > 0 => self.edit(|lists| {
                // With thousands of tasks, the one after this is not in the cache.
                lists.woken.get(1).inspect(|&&task| prefetch(task));
                lists.woken.pop_front()
            }),
            task => task,
        }
    }

    /// For the owner only. A thief may get the same task.
    #[inline(always)]
    fn pop_slot(&self) -> Option<&'static T> {
        self.next.load().inspect(|_| self.next.clear())
    }

    /// Lets the other woken tasks go before the one in the slot. For the owner only.
    pub fn clear_slot(&self) {
        if let Some(task) = self.pop_slot() {
            self.push_woken_locked(task);
        }
    }

    /// Moves the woken tasks behind the backlog. For the owner only.
    #[inline]
    pub fn end_slice(&self, now: u64) {
        while self.has_woken() {
            self.edit(|Lists { woken, backlog }| {
                let batch = std::iter::from_fn(|| woken.pop_front().or_else(|| self.pop_slot())).take(BATCH);
                backlog.extend(batch.map(|task| Runnable::new(task, now)));
            });
        }
    }

    #[inline]
    pub fn push_back(&self, runnable: Runnable<T>) {
        self.edit(|lists| lists.backlog.push_back(runnable));
    }

    pub fn push_front(&self, runnable: Runnable<T>) {
        self.edit(|lists| lists.backlog.push_front(runnable));
    }

    #[inline(always)]
    pub fn pop_front(&self) -> Option<Runnable<T>> {
        if self.waiting() == 0 {
            return None;
        }
        self.edit(|lists| {
            lists.backlog.get(1).inspect(|second| prefetch(second.task));
            lists.backlog.pop_front()
        })
    }

    /// For any thread. The slot goes last: its task's data is in the owner's cache.
    fn pop_oldest(&self, lists: &mut Lists<T>, now: u64) -> Option<Runnable<T>> {
        let mut woken = || lists.woken.pop_front().or_else(|| self.next.take());
        lists.backlog.pop_front().or_else(|| woken().map(|task| Runnable::new(task, now)))
    }

    /// Any task, from any thread. It sees the effect of each move that has begun.
    pub fn pop_any(&self) -> Option<&'static T> {
        self.edit(|lists| self.pop_oldest(lists, 0)).map(|runnable| runnable.task)
    }

    /// Moves up to `most` of `victim`'s oldest tasks ahead of our backlog.
    pub fn steal(&self, victim: &Self, most: usize, now: u64) {
        self.edit_with(victim, |ours, theirs| {
            ours.prepend(std::iter::from_fn(|| victim.pop_oldest(theirs, now)).take(most.min(BATCH)));
        });
    }

    /// Moves all tasks to `global`, from any thread.
    pub fn flush(&self, global: &GlobalQueue<T>, now: u64) {
        for _ in 0..=self.waiting() / BATCH {
            if self.is_empty() {
                return;
            }
            self.edit(|lists| {
                let batch = std::iter::from_fn(|| self.pop_oldest(lists, now)).take(BATCH);
                global.edit(|tasks| batch.for_each(|runnable| tasks.push(runnable, now)));
            });
        }
    }

    /// Moves up to `most` tasks that are older than ours from `global`. It stops after one that
    /// `blocks`, since those behind that would go back.
    pub fn pop_global(&self, global: &GlobalQueue<T>, most: usize, now: u64, blocks: impl Fn(&T) -> bool) {
        self.edit(|lists| {
            // A time ahead of ours counts as long ago: our clock may have stepped back.
            let ours = lists.backlog.front().map_or(0, |front| now.saturating_sub(front.since));
            let is_older = |since| now.wrapping_sub(since) >= ours;
            if !is_older(global.oldest()) {
                return;
            }
            global.edit(|tasks| {
                let mut blocked = false;
                let next = || {
                    let oldest = tasks.pop_if(|since| !blocked && is_older(since));
                    oldest.inspect(|runnable| blocked = blocks(runnable.task))
                };
                lists.prepend(std::iter::from_fn(next).take(most.min(BATCH)));
            });
        });
    }

    /// Gives back the memory of a burst.
    pub fn trim(&self) {
        fn spent<E>(list: &mut VecDeque<E>) -> Option<VecDeque<E>> {
            (list.is_empty() && list.capacity() > KEPT_CAPACITY).then(|| std::mem::take(list))
        }
        drop(self.edit(|lists| (spent(&mut lists.woken), spent(&mut lists.backlog))));
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    fn queue_of(rank: usize, times: impl IntoIterator<Item = u64>) -> RunQueue<u64> {
        let queue = RunQueue::new(rank);
        times.into_iter().for_each(|time| queue.push_back(Runnable::new(Box::leak(Box::new(time)), time)));
        queue
    }

    fn drained(queue: &RunQueue<u64>) -> Vec<u64> {
        std::iter::from_fn(|| queue.pop_front()).map(|runnable| *runnable.task).collect()
    }

    #[test]
    fn tasks_keep_their_places_through_the_global_queue() {
        let (global, taker) = (GlobalQueue::new(), queue_of(2, [5, 9]));
        queue_of(0, [2, 4, 8]).flush(&global, 10);
        queue_of(1, [1, 3, 7]).flush(&global, 10);
        taker.pop_global(&global, usize::MAX, 10, |_| false);
        assert_eq!(drained(&taker), [1, 2, 3, 4, 5, 9]);
        taker.pop_global(&global, usize::MAX, 10, |&task| task == 7);
        assert_eq!((drained(&taker), global.pop()), (vec![7], Some(&8)));
    }

    #[test]
    fn a_flush_leaves_nothing_and_a_steal_takes_a_batch() {
        let (global, thief) = (GlobalQueue::new(), queue_of(1, [5000]));
        let victim = queue_of(0, 0..3 * BATCH as u64);
        victim.push_woken(&0);
        thief.steal(&victim, usize::MAX, 6000);
        victim.flush(&global, 6000);
        assert_eq!(drained(&thief), Vec::from_iter((0..BATCH as u64).chain([5000])));
        assert_eq!((victim.is_empty(), global.waiting()), (true, 2 * BATCH + 1));
    }

    #[test]
    fn a_task_from_a_clock_that_is_ahead_does_not_wait_for_ours() {
        let (global, taker) = (GlobalQueue::new(), queue_of(1, [5]));
        queue_of(0, [1 << 40]).flush(&global, 0);
        taker.pop_global(&global, 1, 10, |_| false);
        assert_eq!(drained(&taker), [1 << 40, 5]);
    }
}
