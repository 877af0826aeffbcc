//! Extra turns for a task with more mail than one turn can read, such as a hub or the logger.
//!
//! One turn a round would let it fall behind without bound when rounds are long. So it keeps its
//! place until it has read what was waiting. A worker gives such turns a bounded share of the time
//! since the task became runnable, which bounds the others' wait. A task that is far behind even so
//! gets the worker to itself, as long as half of the workers are left for the others, and serve them.

use super::run_queue::Runnable;
use crate::base::clock::MILLISECOND;
use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Extra turns may take this many times as long as the others. A gate, a database pool and the
/// logger together can need over half of a worker (measured: with 1, a saving server's p99 is a
/// quarter longer).
const SHARE: u64 = 2;
/// Work left that is worth moving the worker's other tasks for. Two of skynet's clock ticks.
const FAR_BEHIND: u64 = 20 * MILLISECOND;
/// If the global queue stands still for this long, the other workers are stuck. Guessed: longer than
/// most callbacks that block.
const STANDSTILL: u64 = 50 * MILLISECOND;

/// A turn that left mail unread.
pub struct Shortfall {
    pub read: u32,
    pub unread: u32,
    pub took: u64,
    pub ended: u64,
}

pub struct CatchUp {
    /// The time up to which the worker's share is spent.
    spent_until: Cell<u64>,
    is_dedicated: Cell<bool>,
    /// The head of the global queue, and since when it has been that.
    others: Cell<(Option<u64>, u64)>,
    /// How many of all workers are.
    dedicated: &'static AtomicU32,
}

impl CatchUp {
    pub fn new(dedicated: &'static AtomicU32) -> Self {
        Self { spent_until: Cell::new(0), is_dedicated: Cell::new(false), others: Cell::default(), dedicated }
    }

    /// Returns the task if it goes next. `workers` are those that may be awake, or 0 if the others are stuck.
    pub fn grant<T>(&self, ran: Runnable<T>, turn: Shortfall, workers: u32) -> Option<Runnable<T>> {
        let Shortfall { read, unread, took, ended } = turn;
        let owed = if ran.owed > 0 { ran.owed.saturating_sub(read) } else { unread };
        let unspent = ended.wrapping_sub(self.spent_until.get()).min(ended.saturating_sub(ran.since));
        let left = unspent.checked_sub(took.saturating_add(took / SHARE));
        left.inspect(|left| self.spent_until.set(ended - left));
        if workers == 0 {
            self.end();
        }
        if left.is_none()
            && !self.is_dedicated()
            && took.saturating_mul(owed.into()) > FAR_BEHIND * u64::from(read)
        {
            let one_more = |count| (count < workers / 2).then_some(count + 1);
            self.is_dedicated.set(self.dedicated.try_update(Relaxed, Relaxed, one_more).is_ok());
        }
        (owed > 0 && (left.is_some() || self.is_dedicated())).then_some(Runnable { owed, ..ran })
    }

    /// Call before `grant`, with the `since` of the global queue's head. False if it stands still.
    pub fn are_others_served(&self, head: Option<u64>, now: u64) -> bool {
        let (before, since) = self.others.get();
        if head.is_none() || head != before {
            self.others.set((head, now));
            return true;
        }
        now.wrapping_sub(since) < STANDSTILL
    }

    /// The worker's other tasks must then go elsewhere.
    pub fn is_dedicated(&self) -> bool {
        self.is_dedicated.get()
    }

    /// Call when the worker turns to a task that is owed nothing, or has none.
    #[inline(always)]
    pub fn end(&self) {
        if self.is_dedicated() {
            self.is_dedicated.set(false);
            self.dedicated.fetch_sub(1, Relaxed);
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    /// The turns, of one message and 10 ms each, that a task gets in a row. It began to wait at 5 s.
    fn turns(catch_up: &CatchUp, now: &mut u64, unread: u32, workers: u32) -> usize {
        let turn = |&ran: &Runnable<()>| {
            *now += 10;
            let (took, ended) = (10 * MILLISECOND, *now * MILLISECOND);
            catch_up.grant(ran, Shortfall { read: 1, unread, took, ended }, workers)
        };
        std::iter::successors(Some(Runnable::new(&(), 5000 * MILLISECOND)), turn).count()
    }

    fn workers() -> [CatchUp; 2] {
        let dedicated = Box::leak(Box::default());
        [CatchUp::new(dedicated), CatchUp::new(dedicated)]
    }

    #[test]
    fn a_task_reads_what_was_waiting() {
        assert_eq!(turns(&workers()[0], &mut 15_000, 300, 1), 301);
    }

    #[test]
    fn all_tasks_together_take_twice_as_long_as_they_waited() {
        let ([catch_up, _], mut now) = (workers(), 15_000);
        assert_eq!([0; 2].map(|_| turns(&catch_up, &mut now, u32::MAX, 1)), [2001, 3]);
    }

    #[test]
    fn half_of_the_workers_go_on_past_that() {
        let [first, second] = workers();
        assert_eq!([&first, &second].map(|worker| turns(worker, &mut 15_000, 9000, 3)), [9001, 2001]);
        first.end();
        assert_eq!(turns(&second, &mut 40_000, 9000, 3), 9001);
    }
}
