//! Charging a worker's time to the tasks that it runs.

use super::Worker;
use crate::sched::{Account, Task};
use std::hint::cold_path;
use std::sync::atomic::Ordering::Relaxed;

impl<T: Task> Worker<T> {
    /// Runs `handle`, and charges its processor time to `account`.
    #[inline(always)]
    pub fn time(&self, account: &'static Account, handle: impl FnOnce()) {
        if !account.must_be_timed() {
            return self.charge_usual(account, handle);
        }
        self.gauge.step();
        self.end_stretch();
        handle();
        account.charge_timed(self.lap());
    }

    /// Runs `handle` as part of a stretch.
    #[inline(always)]
    pub fn charge_usual(&self, account: &'static Account, handle: impl FnOnce()) {
        handle();
        if self.stretch.charge(account) || self.lane.busy.stalled.load(Relaxed) {
            cold_path();
            self.close_stretch(Some(account));
        }
    }

    /// Brings the meter up to date.
    #[inline(always)]
    pub(super) fn end_stretch(&self) {
        if !self.stretch.is_empty() {
            self.close_stretch(None);
        }
    }

    #[inline(never)]
    fn close_stretch(&self, last: Option<&Account>) {
        let stalled = self.lane.busy.stalled.load(Relaxed);
        self.lane.busy.stalled.store(false, Relaxed);
        self.gauge.add_steps(self.stretch.len());
        self.stretch.close(self.lap(), last.filter(|_| stalled));
    }

    /// Runs work that is no task's own.
    pub fn off_the_books<R>(&self, work: impl FnOnce() -> R) -> R {
        self.end_stretch();
        let result = work();
        self.lap();
        result
    }

    #[inline(always)]
    pub(super) fn lap(&self) -> u64 {
        let cpu = self.meter.lap();
        self.lane.busy.since.store(self.meter.lap_start(), Relaxed);
        cpu
    }
}
