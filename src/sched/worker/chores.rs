//! What a busy worker looks up for: events, the others' load, and whether it is still wanted.

use super::Worker;
use crate::base::clock::{MICROSECOND, MILLISECOND};
use crate::base::os;
use crate::sched::scheduler::{Seat, Task};
use std::sync::atomic::Ordering::Relaxed;

/// How often a busy worker looks up. Polling costs it 0.5 µs (measured).
pub const CHORE_INTERVAL: u64 = 100 * MICROSECOND;
/// How often a busy worker compares its load with the others'. Guessed: a few of the kernel's
/// own time slices.
const REVIEW_INTERVAL: u64 = 5 * MILLISECOND;

impl<T: Task> Worker<T> {
    /// Returns true if this worker is one too many, and has handed its tasks on.
    #[cold]
    pub(super) fn chores(&self) -> bool {
        let scheduler = self.scheduler;
        let now = self.meter.lap_start();
        if !self.span_since(self.chores_at.replace(self.mark())).is_cheap() {
            self.gauge.met_real_work(&self.lane.huddle);
        }
        self.lane.busy.steps.store(self.gauge.steps(), Relaxed);
        if scheduler.idle.is_stopping() {
            return true;
        }
        if self.queue().is_empty() {
            return false;
        }
        if scheduler.governed.load(Relaxed) && self.busy_before_us() >= scheduler.idle.limit() as usize {
            self.step_down();
            return true;
        }
        if now.wrapping_sub(scheduler.polled_at.load(Relaxed)) >= CHORE_INTERVAL
            && let Some(seat) = scheduler.take_seat()
        {
            self.poll_ahead_of_queue(seat, now);
            // If a processor is spare, a sleeper should be waiting for events instead.
            scheduler.notify();
        }
        now.wrapping_sub(self.review_at.get()) >= REVIEW_INTERVAL && self.review(now)
    }

    /// Picks who steps down, so that not all do at once.
    fn busy_before_us(&self) -> usize {
        let before = self.scheduler.crew().lanes.iter().take_while(|lane| !std::ptr::eq(*lane, self.lane));
        before.filter(|lane| lane.busy.since.load(Relaxed) != 0).count()
    }

    /// What events wake is injected, so that it does not wait behind a long queue.
    fn poll_ahead_of_queue(&self, seat: Seat, now: u64) {
        let before = self.queue().backlog();
        self.scheduler.poll(&seat, now);
        let woken = self.queue().split_off(before);
        if !woken.is_empty() {
            self.scheduler.injected.extend_back(&woken);
        }
    }

    fn review(&self, now: u64) -> bool {
        let idle = &self.scheduler.idle;
        self.review_at.set(now);
        if idle.awake() > idle.limit() {
            // A worker whose callbacks block is not competing for a processor.
            let times_blocked = os::times_blocked();
            if self.times_blocked.replace(times_blocked) == times_blocked {
                self.step_down();
                return true;
            }
        }
        if let Some(lane) = self.other_lanes().find(|lane| lane.has_offer()) {
            let (theirs, ours) = (lane.busy.queue.backlog(), self.queue().backlog());
            if theirs > 2 * ours {
                self.queue().extend_back(&lane.busy.queue.steal((theirs - ours) / 2));
            }
        }
        false
    }

    /// Leaves its tasks to the workers that are awake. Where a processor is free, lying down would
    /// wake a sleeper for them, so it first gives the others a moment to take them.
    fn step_down(&self) {
        let stranded = &self.scheduler.stranded;
        stranded.extend_back(&self.queue().steal_all());
        let start = self.meter.now();
        while stranded.backlog() > 0 && self.meter.now().wrapping_sub(start) < CHORE_INTERVAL {
            std::thread::yield_now();
        }
    }
}
