//! One worker: its loop and its turns.

mod maintenance;
mod offering;
mod search;
mod slices;

use super::catch_up::CatchUp;
use super::habit::{Forecast, WORTH_A_WAKE};
use super::idle::Parker;
use super::meter::Meter;
use super::run_queue::RunQueue;
use super::scheduler::{Outcome, Remote, Scheduler, Task};
use super::steal_backoff::{Mark, Span, StealBackoff};
use crate::base::os::ThreadProbe;
use slices::{EVENT_SLICE, SLICE};
use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub struct Worker<T: Task> {
    pub data: T::WorkerData,
    pub meter: Meter,
    scheduler: &'static Scheduler<T>,
    remote: &'static Remote<T>,
    parker: Arc<Parker>,
    /// Messages sent and received.
    steps: Cell<u64>,
    turn_start: Cell<u64>,
    /// Of the running task.
    forecast: Cell<Forecast>,
    /// When the running task first woke another, if it is not quick.
    first_wake: Cell<Option<u64>>,
    /// When the queue was last seen empty.
    queued_since: Cell<Mark>,
    catch_up: CatchUp,
    /// When a task last went to the back with mail of its own left.
    requeued_at: Cell<u64>,
    /// The victim of the steal that ended the last search.
    last_steal: Cell<Option<(&'static StealBackoff, Mark)>>,
    reviewed_at: Cell<Mark>,
    /// The worker to look at next, so that thieves do not all go to the same one.
    neighbour: Cell<usize>,
    last_poll_wait: Cell<u64>,
}

impl<T: Task> Worker<T> {
    /// Call on the thread that will be worker `index`, and then call [`Self::run`].
    pub fn new(scheduler: &'static Scheduler<T>, index: usize, data: T::WorkerData) -> Self {
        let remote = &scheduler.shared().remotes[index];
        remote.probe.get_or_init(ThreadProbe::current);
        Self {
            data,
            meter: Meter::new(),
            scheduler,
            remote,
            parker: scheduler.idle.join(),
            steps: Cell::new(0),
            turn_start: Cell::new(0),
            forecast: Cell::default(),
            first_wake: Cell::new(None),
            queued_since: Cell::default(),
            catch_up: CatchUp::new(&scheduler.dedicated),
            requeued_at: Cell::new(0),
            last_steal: Cell::new(None),
            reviewed_at: Cell::default(),
            neighbour: Cell::new(index),
            last_poll_wait: Cell::new(u64::MAX),
        }
    }

    /// Works until the scheduler stops.
    #[inline(never)]
    pub fn run(&self) {
        let mut surplus = self.scheduler.idle.is_over_limit();
        while self.search(surplus) {
            let busy_since = self.mark();
            surplus = loop {
                self.run_slices();
                let surplus = self.unbilled(|| self.maintenance(busy_since));
                if surplus || self.queue().is_empty() {
                    break surplus;
                }
            };
        }
    }

    #[inline(always)]
    fn run_turn(&self, task: &'static T) -> Outcome {
        let (start, forecast) = (self.mark(), task.habit().forecast());
        self.turn_start.set(start.at);
        if forecast.is_quick() {
            self.reconsider_offer(false);
        } else {
            self.begin_slow_turn(forecast);
        }
        let outcome = task.run(self);
        if !forecast.is_quick() || self.since(start).took >= WORTH_A_WAKE {
            self.end_slow_turn(task, start);
        }
        outcome
    }

    /// Whether the running turn may start another message.
    #[inline(always)]
    pub fn has_time(&self) -> bool {
        self.meter.lap_start().wrapping_sub(self.turn_start.get()) < SLICE
    }

    /// As far as can be told from the task's habit and the time so far.
    pub fn turn_ends_soon(&self) -> bool {
        let (forecast, so_far) = (self.forecast.get(), self.meter.now().wrapping_sub(self.turn_start.get()));
        !forecast.blocks() && forecast.length().max(so_far) < EVENT_SLICE
    }

    /// When the running turn began, and when its last message ended.
    pub fn turn_so_far(&self) -> (u64, u64) {
        (self.turn_start.get(), self.meter.lap_start())
    }

    /// Returns the processor time of the message.
    #[inline(always)]
    pub fn end_message(&self) -> u64 {
        self.count_step();
        self.beat()
    }

    /// Call for each message that is sent.
    #[inline(always)]
    pub fn count_step(&self) {
        self.steps.set(self.steps.get() + 1);
    }

    /// Runs work that is no task's own.
    #[inline]
    pub fn unbilled<R>(&self, work: impl FnOnce() -> R) -> R {
        let result = work();
        self.beat();
        result
    }

    #[inline(always)]
    fn beat(&self) -> u64 {
        let cpu = self.meter.lap();
        self.remote.hot.heartbeat.store(self.meter.lap_start(), Relaxed);
        cpu
    }

    #[inline(always)]
    fn queue(&self) -> &RunQueue<T> {
        &self.remote.hot.queue
    }

    #[inline(always)]
    fn mark(&self) -> Mark {
        Mark { at: self.meter.lap_start(), steps: self.steps.get() }
    }

    #[inline(always)]
    fn since(&self, mark: Mark) -> Span {
        Span { took: self.meter.lap_start().wrapping_sub(mark.at), steps: self.steps.get() - mark.steps }
    }
}
