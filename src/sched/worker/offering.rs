//! When a worker invites others to take its tasks.

use super::Worker;
use crate::base::clock::{MICROSECOND, MILLISECOND};
use crate::sched::Task;
use crate::sched::habit::{Pace, WORTH_A_WAKE};
use crate::sched::huddle::Span;
use std::sync::atomic::Ordering::Relaxed;

/// Up to this long, cheap work is likely a burst that is over before a thief is awake (measured:
/// waking one doubled the 99th percentile of a burst of 100 messages).
const BURST: u64 = 50 * MICROSECOND;
/// A shorter turn may be a cheap one that missed the cache. Stock Lua's take 1.7 µs (measured).
const NOTABLE: u64 = 3 * MICROSECOND / 2;

#[inline(always)]
fn is_worth_a_wake(wait: Span) -> bool {
    wait.took >= WORTH_A_WAKE && (wait.took >= BURST || !wait.is_cheap())
}

impl<T: Task> Worker<T> {
    /// Makes a task runnable, from this worker's thread.
    #[inline(always)]
    pub fn schedule(&self, task: &'static T) {
        self.queue().push_next(task);
        if self.pace.get() != Pace::Quick {
            self.scheduled_in_slow_turn();
        }
    }

    #[inline(never)]
    fn scheduled_in_slow_turn(&self) {
        if self.pace.get() == Pace::Lingering {
            self.offer();
        }
        if self.first_wake.get().is_none() {
            self.first_wake.set(Some(self.meter.now()));
        }
    }

    /// Runs a turn that may be long, and learns from it.
    #[inline(always)]
    pub fn observe<R>(&self, task: &T, turn: impl FnOnce() -> R) -> R {
        let start = self.mark();
        let pace = task.habit().pace();
        self.pace.set(pace);
        self.reconsider_offer(pace);
        let result = turn();
        let turn = self.span_since(start);
        if turn.took >= NOTABLE && !turn.is_cheap() {
            let total = &self.lane.busy.real_work;
            // A counter that stepped back gives a huge span.
            total.store(total.load(Relaxed) + turn.took.min(MILLISECOND), Relaxed);
        }
        if pace != Pace::Quick || turn.took >= WORTH_A_WAKE {
            self.learn(task, turn);
        }
        result
    }

    #[inline(never)]
    fn learn(&self, task: &T, turn: Span) {
        // Not the lower mark below, which an interrupt alone can reach.
        if turn.took >= BURST && !turn.is_cheap() {
            self.gauge.met_real_work(&self.lane.huddle);
        }
        let end = self.meter.lap_start();
        self.pace.set(Pace::Quick);
        task.habit().observe(match self.first_wake.take() {
            _ if !is_worth_a_wake(turn) => Pace::Quick,
            Some(wake) if end.saturating_sub(wake) >= WORTH_A_WAKE => Pace::Lingering,
            _ => Pace::Slow,
        });
    }

    #[inline(always)]
    pub(super) fn reconsider_offer(&self, next: Pace) {
        if self.queue().backlog() == 0 {
            self.withdraw_offer();
        } else if next != Pace::Quick || is_worth_a_wake(self.span_since(self.backlog_since.get())) {
            self.offer();
        }
    }

    #[inline]
    fn offer(&self) {
        if self.lane.huddle.holds_at(self.meter.lap_start()) {
            return self.withdraw_offer();
        }
        let fresh = !self.lane.offered.load(Relaxed);
        if fresh {
            self.lane.offered.store(true, Relaxed);
        }
        // A standing offer skips the fence. Should that miss a worker just lying down, the next
        // turn or the watcher makes up for it.
        if fresh || self.scheduler.idle.has_room() {
            self.scheduler.notify();
        }
    }

    #[inline(always)]
    pub(super) fn withdraw_offer(&self) {
        self.backlog_since.set(self.mark());
        if self.lane.offered.load(Relaxed) {
            self.lane.offered.store(false, Relaxed);
        }
    }
}
