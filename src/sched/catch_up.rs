//! Extra turns for a task with more mail than one turn can read, such as a hub or the logger.
//!
//! One turn a round would let it fall behind without bound when rounds are long. So it keeps the
//! head of the queue until it has read what was waiting. A worker pays for that from a credit that
//! its other slices earn, and that holds what one round earns. That bounds the others' wait.

use std::cell::Cell;

/// Credit for each nanosecond of other slices. A gate, a database pool and the logger together can
/// need over half of a worker (measured: with 1, a saving server's p99 is a quarter longer).
const EARNED: u64 = 2;

#[derive(Default)]
pub struct CatchUp {
    credit: Cell<u64>,
    /// Messages that the task at the head of the queue may still read.
    owed: Cell<u32>,
}

impl CatchUp {
    /// Call before a slice of the task at the head of the queue, and pass the result on.
    #[inline(always)]
    pub fn take_owed(&self) -> u32 {
        self.owed.take()
    }

    /// Accounts for a slice, after which `waiting` tasks are runnable.
    #[inline(always)]
    pub fn end_slice(&self, owed: u32, took: u64, waiting: usize) {
        let credit = self.credit.get();
        // Decaying by one task's share, the credit tends to what a round earns.
        let earned = || (credit - credit / (waiting as u64 + 1)).saturating_add(took.saturating_mul(EARNED));
        self.credit.set(if owed > 0 { credit.saturating_sub(took) } else { earned() });
    }

    /// Whether the task whose turn ended the slice with mail unread goes next.
    pub fn grant(&self, owed: u32, read: u32, unread: u32, took: u64) -> bool {
        let owed = if owed > 0 { owed.saturating_sub(read) } else { unread };
        let granted = owed > 0 && self.credit.get() > took;
        if granted {
            self.owed.set(owed);
        }
        granted
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    /// The extra turns, of one message and one unit of time each, after rounds of ten slices.
    fn extra_turns(slice: u64, unread: u32) -> usize {
        let catch_up = CatchUp::default();
        (0..1000).for_each(|_| catch_up.end_slice(0, slice, 9));
        let turn = || {
            let owed = catch_up.take_owed();
            catch_up.end_slice(owed, 1, 9);
            catch_up.grant(owed, 1, unread, 1)
        };
        std::iter::repeat_with(turn).take_while(|&granted| granted).count()
    }

    #[test]
    fn a_task_reads_what_was_waiting_for_at_most_two_rounds() {
        assert_eq!(extra_turns(100, 300), 300);
        assert!((1700..=2000).contains(&extra_turns(100, 1_000_000)));
    }
}
