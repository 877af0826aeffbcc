//! Runnable tasks: those woken in the running slice, and behind them the backlog. Both are first
//! in, first out, but the first task that a turn wakes goes next, from a slot that needs no lock.
//!
//! Protocol: only the owning worker fills the slot, and only when it is empty. A thief empties it
//! with a compare-and-swap, so it removes only the task that it got. The owner uses plain loads and
//! stores, so both may get the same task; its mailbox then lets one of them run it. No task is
//! lost. The lists are under a lock, and their lengths are mirrored so that others can look without
//! writing. Tasks move between two queues under both locks, taken in order of rank.

use crate::base::atomic_ref::AtomicRef;
use crate::base::machine::prefetch;
use crate::base::spin::SpinLock;
use crate::base::sync::atomic::{AtomicU32, Ordering::Relaxed};
use crate::base::sync::const_unless_loom;
use std::collections::VecDeque;

/// An emptied list keeps room for this many tasks (32 KiB) and frees more. Guessed.
const KEPT_CAPACITY: usize = 4096;

struct Lists<T: 'static> {
    woken: VecDeque<&'static T>,
    backlog: VecDeque<&'static T>,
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
            None if self.woken_len.load(Relaxed) > 0 => self.edit(|lists| pop_and_prefetch(&mut lists.woken)),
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

    /// Moves the woken tasks behind the backlog, and says whether there were any. For the owner only.
    #[inline]
    pub fn end_slice(&self) -> bool {
        let any = self.woken_len.load(Relaxed) > 0 || self.next.load().is_some();
        if any {
            self.edit(|lists| {
                lists.backlog.append(&mut lists.woken);
                lists.backlog.extend(self.pop_slot());
            });
        }
        any
    }

    #[inline]
    pub fn push_back(&self, task: &'static T) {
        self.edit(|lists| lists.backlog.push_back(task));
    }

    pub fn push_front(&self, task: &'static T) {
        self.edit(|lists| lists.backlog.push_front(task));
    }

    #[inline(always)]
    pub fn pop_front(&self) -> Option<&'static T> {
        if self.waiting() == 0 { None } else { self.edit(|lists| pop_and_prefetch(&mut lists.backlog)) }
    }

    /// Any task, from any thread. It sees the effect of each move that has begun.
    pub fn pop_any(&self) -> Option<&'static T> {
        self.edit(|lists| {
            lists.backlog.pop_front().or_else(|| self.next.take()).or_else(|| lists.woken.pop_front())
        })
    }

    /// Moves up to `most` of `victim`'s tasks behind our backlog, the oldest first and its slot last.
    pub fn steal(&self, victim: &Self, most: usize) {
        if victim.is_empty() {
            return;
        }
        self.edit_with(victim, |ours, theirs| {
            let mut left = most;
            for list in [&mut theirs.backlog, &mut theirs.woken] {
                let count = left.min(list.len());
                ours.backlog.extend(list.drain(..count));
                left -= count;
            }
            if left > 0 {
                ours.backlog.extend(victim.next.take());
            }
        });
    }

    /// Takes all of a stalled worker's tasks. The woken ones go first: they may have come from here.
    pub fn rescue(&self, victim: &Self) {
        self.edit_with(victim, |ours, theirs| {
            let woken = victim.next.take().into_iter().chain(theirs.woken.drain(..));
            woken.rev().for_each(|task| ours.backlog.push_front(task));
            ours.backlog.append(&mut theirs.backlog);
        });
    }

    /// Moves up to `most` tasks of `global`'s backlog to our woken ones, and returns how many. It stops
    /// at one that `blocks`, which it takes only if `with_blocker`.
    pub fn pop_global(
        &self,
        global: &Self,
        most: usize,
        blocks: impl Fn(&T) -> bool,
        with_blocker: bool,
    ) -> usize {
        self.edit_with(global, |ours, Lists { backlog, .. }| {
            let blocker = backlog.iter().take(most).position(|task| blocks(task));
            let count = blocker.map_or(most.min(backlog.len()), |place| place + usize::from(with_blocker));
            ours.woken.extend(backlog.drain(..count));
            count
        })
    }

    /// Gives back the memory of a burst.
    pub fn trim(&self) {
        let spent = |list: &mut VecDeque<_>| {
            (list.is_empty() && list.capacity() > KEPT_CAPACITY).then(|| std::mem::take(list))
        };
        drop(self.edit(|lists| (spent(&mut lists.woken), spent(&mut lists.backlog))));
    }
}

/// With thousands of tasks, the one after this is not in the cache.
#[inline(always)]
fn pop_and_prefetch<T>(list: &mut VecDeque<&'static T>) -> Option<&'static T> {
    list.get(1).inspect(|&&task| prefetch(task));
    list.pop_front()
}
