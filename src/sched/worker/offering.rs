//! When a worker lets others have its tasks.
//!
//! Protocol: an offer is a flag, published like any work. One that stands is not fenced again, so it
//! may miss a worker that is just parking; the next turn or the watcher makes up for that.

use super::Worker;
use super::maintenance::HAND_OVER;
use crate::base::clock::MICROSECOND;
use crate::sched::Task;
use crate::sched::habit::{Forecast, Observation, WORTH_A_WAKE};
use crate::sched::steal_backoff::{Mark, Span};
use std::sync::atomic::Ordering::Relaxed;

/// Up to this long, cheap work is likely a burst that is over before a thief is awake (measured:
/// waking one doubled the 99th percentile of a burst of 100 messages).
const BURST: u64 = 50 * MICROSECOND;

#[inline(always)]
fn is_worth_a_wake(wait: Span) -> bool {
    wait.took >= WORTH_A_WAKE && (wait.took >= BURST || !wait.is_cheap())
}

impl<T: Task> Worker<T> {
    /// Makes a task runnable, from this worker's thread.
    #[inline(always)]
    pub fn schedule(&self, task: &'static T) {
        self.queue().push_woken(task);
        if !self.forecast.get().is_quick() {
            self.scheduled_in_slow_turn();
        }
    }

    #[inline(never)]
    fn scheduled_in_slow_turn(&self) {
        if self.forecast.get().lingers() {
            self.offer();
        }
        if self.first_wake.get().is_none() {
            self.first_wake.set(Some(self.meter.now()));
        }
    }

    #[inline(never)]
    pub(super) fn begin_slow_turn(&self, forecast: Forecast) {
        let scheduler = self.scheduler;
        self.forecast.set(forecast);
        if forecast.blocks() {
            // Another worker takes this one's processor, and its tasks.
            self.remote.blocking.store(true, Relaxed);
            self.queue().flush(&scheduler.global, self.meter.lap_start());
            scheduler.idle.change_limit(0, 1);
        }
        self.reconsider_offer(forecast.length() > 0);
        if forecast.blocks() || forecast.length() >= HAND_OVER {
            self.notify_if_work_is_left(true);
        }
    }

    #[inline(never)]
    pub(super) fn end_slow_turn(&self, task: &T, start: Mark) {
        if self.forecast.take().blocks() {
            self.remote.blocking.store(false, Relaxed);
            self.scheduler.idle.change_limit(1, 0);
        }
        let turn = self.since(start);
        // Not from `WORTH_A_WAKE` on, which an interrupt alone can reach.
        if turn.took >= BURST && !turn.is_cheap() {
            self.end_backoff();
        }
        let (matters, end) = (is_worth_a_wake(turn), self.meter.lap_start());
        let after_wake = self.first_wake.take().map_or(0, |wake| end.saturating_sub(wake));
        task.habit().observe(Observation {
            took: if matters { turn.took } else { 0 },
            lingered: matters && after_wake >= WORTH_A_WAKE,
            blocked: self.meter.has_blocked_since(start.at),
        });
    }

    /// For a worker whose work is not cheap.
    pub(super) fn end_backoff(&self) {
        self.last_steal.set(None);
        self.remote.steal_backoff.lift();
    }

    #[inline(always)]
    pub(super) fn reconsider_offer(&self, slow_turn: bool) {
        if self.queue().waiting() == 0 {
            self.withdraw_offer();
        } else if slow_turn || is_worth_a_wake(self.since(self.queued_since.get())) {
            self.offer();
        }
    }

    #[inline]
    fn offer(&self) {
        if self.remote.steal_backoff.holds_at(self.meter.lap_start()) {
            return self.withdraw_offer();
        }
        let fresh = !self.remote.offered.load(Relaxed);
        if fresh {
            self.remote.offered.store(true, Relaxed);
        }
        if fresh || self.scheduler.idle.has_room() {
            self.scheduler.notify();
        }
    }

    #[inline(always)]
    pub(super) fn withdraw_offer(&self) {
        self.queued_since.set(self.mark());
        if self.remote.offered.load(Relaxed) {
            self.remote.offered.store(false, Relaxed);
        }
    }
}
