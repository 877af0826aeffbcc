//! One worker: its loop, its slices and its turns.

mod maintenance;
mod offering;
mod search;

use super::catch_up::CatchUp;
use super::habit::{Forecast, WORTH_A_WAKE};
use super::idle::Parker;
use super::meter::Meter;
use super::run_queue::RunQueue;
use super::scheduler::{Outcome, Remote, Scheduler, Task};
use super::steal_backoff::{Mark, Span, StealBackoff};
use crate::base::clock::{MICROSECOND, MILLISECOND};
use crate::base::os::ThreadProbe;
use maintenance::POLL_INTERVAL;
use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// The longest that a turn starts messages for, and that a task and those that it wakes share. It
/// repays warming the cache for a Lua service (measured on 2,500 pairs).
const SLICE: u64 = 50 * MICROSECOND;
/// The slice of the tasks that events have woken. It holds a request of a dozen cold Lua messages.
const EVENT_SLICE: u64 = 250 * MICROSECOND;
/// After a short event slice the backlog runs for this many times as long. Busy sockets are then read
/// in batches (measured: a twentieth of a game server's time).
const QUEUE_SHARE: u64 = 4;
/// With a long queue slices shrink, so that going round it takes no longer than this, or than one
/// turn for each task. Two of skynet's clock ticks.
const ROUND: u64 = 20 * MILLISECOND;
/// Ends a slice of very cheap turns sooner: by then they have repaid the switch (measured).
const SLICE_TURNS: usize = 64;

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
    /// Tasks of the backlog that go before the global queue's next one that blocks, which would
    /// send them to the back of that queue.
    protected: Cell<usize>,
    /// The woken tasks include some from the global queue.
    popped_global: Cell<bool>,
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
            catch_up: CatchUp::default(),
            protected: Cell::new(0),
            popped_global: Cell::new(false),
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

    /// Runs what events have woken, and then the backlog until a poll is due.
    #[inline(always)]
    fn run_slices(&self) {
        let start = self.mark();
        if let Some(task) = self.queue().pop_woken() {
            let overflowed = self.run_slice(task, EVENT_SLICE, usize::MAX, 0);
            if self.popped_global.take() && overflowed {
                self.protected.set(self.queue().waiting());
            }
        }
        let (length, start) = (
            self.since(start).took.saturating_mul(QUEUE_SHARE).clamp(POLL_INTERVAL, EVENT_SLICE),
            self.mark(),
        );
        while let Some(task) = self.queue().pop_front() {
            let waiting = self.queue().waiting() as u64;
            self.protected.set(self.protected.get().saturating_sub(1));
            let slice = if waiting * SLICE > ROUND { ROUND / waiting } else { SLICE };
            self.run_slice(task, slice, SLICE_TURNS, self.catch_up.take_owed());
            if self.since(start).took >= length {
                break;
            }
        }
    }

    /// Runs `task` and those that are woken, in order. What is left goes behind the backlog,
    /// and makes the result true.
    #[inline(never)]
    fn run_slice(&self, mut task: &'static T, length: u64, mut turns: usize, owed: u32) -> bool {
        let start = self.mark();
        let mut chain_start = start;
        let outcome = loop {
            let outcome = self.run_turn(task);
            turns -= 1;
            if turns == 0 || self.since(start).took >= length {
                break outcome;
            }
            match outcome {
                Outcome::Idle => {}
                Outcome::Again if self.queue().is_empty() => continue,
                Outcome::Again => self.requeue(task),
                Outcome::Behind { .. } => break outcome,
            }
            // In a long slice, each task and those that it wakes have an ordinary one.
            if self.since(chain_start).took >= SLICE {
                chain_start = self.mark();
                self.queue().clear_slot();
            }
            let Some(woken) = self.queue().pop_woken() else { break Outcome::Idle };
            task = woken;
        };
        let overflowed = self.queue().end_slice();
        let took = self.since(start).took;
        self.catch_up.end_slice(owed, took, self.queue().waiting() + self.scheduler.global.waiting());
        match outcome {
            Outcome::Idle => {}
            Outcome::Behind { read, unread } if self.catch_up.grant(owed, read, unread, took) => {
                self.queue().push_front(task);
                self.protected.set(self.protected.get() + 1);
            }
            _ => self.requeue(task),
        }
        overflowed
    }

    /// Tasks that block take turns through the global queue, where none waits behind one worker.
    #[inline]
    fn requeue(&self, task: &'static T) {
        if task.habit().forecast().may_block() {
            self.scheduler.global.push_back(task);
        } else {
            self.queue().push_back(task);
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
