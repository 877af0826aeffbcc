//! What a busy worker does between slices: it takes in events and the global queue's tasks, compares
//! its load with the others', and checks that it is still wanted.

use super::Worker;
use crate::base::clock::{MICROSECOND, MILLISECOND};
use crate::sched::scheduler::{Scheduler, Task};
use crate::sched::steal_backoff::Mark;
use std::sync::atomic::Ordering::Relaxed;

/// How often busy workers poll, all together. A poll costs 0.5 µs (measured), and an event then
/// waits no longer than waking a thread would take.
pub const POLL_INTERVAL: u64 = 25 * MICROSECOND;
/// A worker that is busy for this long has a parked one woken to poll. Most requests end sooner,
/// and the wake-up would add a tenth to their cost.
pub const HAND_OVER: u64 = 100 * MICROSECOND;
/// The longest that a worker delivers events before it runs what they woke. Guessed.
const DELIVERY: u64 = 100 * MICROSECOND;
/// How often a busy worker compares its load with the others'. Guessed: a few of the kernel's
/// own time slices.
const REVIEW_INTERVAL: u64 = 5 * MILLISECOND;

impl<T: Task> Worker<T> {
    /// Returns true if this worker is to park, and has handed its tasks on.
    #[inline(never)]
    pub(super) fn maintenance(&self, busy_since: Mark) -> bool {
        let (scheduler, now) = (self.scheduler, self.meter.lap_start());
        if scheduler.idle.is_stopping() {
            return true;
        }
        if self.since(self.reviewed_at.get()).took >= REVIEW_INTERVAL && self.review(busy_since) {
            return true;
        }
        if self.queue().is_empty() && scheduler.global.waiting() == 0 {
            return false;
        }
        if now.abs_diff(scheduler.polled_at.load(Relaxed)) >= POLL_INTERVAL
            && let Some(token) = scheduler.take_token()
        {
            scheduler.poll(&token, now);
        }
        self.take_in_work();
        self.notify_if_work_is_left(self.since(busy_since).took >= HAND_OVER);
        false
    }

    /// Takes this worker's share of the global queue, and of the events.
    pub(super) fn take_in_work(&self) {
        let (scheduler, start) = (self.scheduler, self.meter.now());
        self.take_global_tasks();
        while scheduler.shared().events.deliver_next() && self.meter.now().wrapping_sub(start) < DELIVERY {}
    }

    /// Those that are older than ours.
    #[inline(always)]
    pub(super) fn take_global_tasks(&self) {
        let Scheduler { global, idle, .. } = self.scheduler;
        if global.waiting() > 0 {
            let share = global.waiting().div_ceil(idle.awake().max(1) as usize);
            self.queue().pop_global(global, share, self.meter.now(), |task| task.habit().forecast().blocks());
        }
    }

    fn review(&self, busy_since: Mark) -> bool {
        let reviewed_at = self.reviewed_at.replace(self.mark());
        if self.since(busy_since).took < self.since(reviewed_at).took {
            return false;
        }
        if !self.since(reviewed_at).is_cheap() {
            self.end_backoff();
        }
        // A worker whose callbacks block is not competing for a processor.
        if self.scheduler.idle.is_over_limit() && !self.meter.has_blocked_since(reviewed_at.at) {
            self.queue().flush(&self.scheduler.global, self.meter.lap_start());
            return true;
        }
        if let Some(victim) = self.other_workers().find(|remote| remote.has_offer()) {
            let (theirs, ours) = (victim.hot.queue.waiting(), self.queue().waiting());
            if theirs > 2 * ours {
                self.queue().steal(&victim.hot.queue, (theirs - ours) / 2, self.meter.lap_start());
            }
        }
        false
    }
}
