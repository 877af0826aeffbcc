//! Extra turns for a task with more mail than one turn can read, such as a hub or the logger.
//!
//! One turn a round would let it fall behind without bound when rounds are long. So it keeps its
//! place until it has read what was waiting. A worker gives such turns a bounded share of the time
//! since the task became runnable, which bounds the others' wait.

use super::run_queue::Runnable;
use std::cell::Cell;

/// Extra turns may take this many times as long as the others. A gate, a database pool and the
/// logger together can need over half of a worker (measured: with 1, a saving server's p99 is a
/// quarter longer).
const SHARE: u64 = 2;

#[derive(Default)]
pub struct CatchUp {
    /// The time up to which the worker's share is spent.
    spent_until: Cell<u64>,
}

impl CatchUp {
    /// For a task whose turn `took` so long and left mail unread. Returns it if it goes next.
    pub fn grant<T>(
        &self,
        ran: Runnable<T>,
        read: u32,
        unread: u32,
        took: u64,
        now: u64,
    ) -> Option<Runnable<T>> {
        let owed = if ran.owed > 0 { ran.owed.saturating_sub(read) } else { unread };
        let unspent = now.wrapping_sub(self.spent_until.get()).min(now.saturating_sub(ran.since));
        let left = unspent.checked_sub(took.saturating_add(took / SHARE))?;
        self.spent_until.set(now - left);
        (owed > 0).then_some(Runnable { owed, ..ran })
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    /// The turns, of one message and ten units of time each, that a task gets in a row.
    fn turns(catch_up: &CatchUp, since: u64, now: &mut u64, unread: u32) -> usize {
        let turn = |&ran: &Runnable<()>| {
            *now += 10;
            catch_up.grant(ran, 1, unread, 10, *now)
        };
        std::iter::successors(Some(Runnable::new(&(), since)), turn).count()
    }

    #[test]
    fn a_task_reads_what_was_waiting() {
        assert_eq!(turns(&CatchUp::default(), 5000, &mut 15_000, 300), 301);
    }

    #[test]
    fn all_tasks_together_take_twice_as_long_as_they_waited() {
        let (catch_up, mut now) = (CatchUp::default(), 15_000);
        assert_eq!([0; 2].map(|_| turns(&catch_up, 5000, &mut now, u32::MAX)), [2001, 3]);
    }
}
