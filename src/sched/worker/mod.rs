//! One worker: its loop, and the slices that it runs.

mod chores;
mod offering;
mod search;
mod timing;

use super::habit::Pace;
use super::huddle::{Gauge, Mark, Span};
use super::meter::Meter;
use super::run_queue::RunQueue;
use super::scheduler::{Lane, Scheduler, Task};
use super::stretch::Stretch;
use crate::base::clock::{MICROSECOND, MILLISECOND};
use crate::base::os::ThreadProbe;
use chores::CHORE_INTERVAL;
use std::cell::Cell;

/// A task and those that it wakes in turn share a slice, and then the queue moves on. A slice is
/// long enough to repay warming the cache for a Lua service (measured on 2,500 pairs).
const SLICE: u64 = 50 * MICROSECOND;
/// The slice of a task that only feeds itself, and so leaves no other's data in the cache. Guessed.
const SOLO_SLICE: u64 = 10 * MICROSECOND;
/// With a long queue slices shrink, so that going round it takes no longer than this, or than one
/// turn for each task. Two of skynet's clock ticks.
const ROUND: u64 = 20 * MILLISECOND;
/// Ends a slice of very cheap turns sooner: by then they have repaid the switch (measured).
const SLICE_TURNS: usize = 64;
/// A backlog earns a longer turn, so that a hub or the logger keeps up with its many senders.
/// Guessed, from the cost of one Lua message.
const TURN_PER_MESSAGE: u64 = 2 * MICROSECOND;
const LONGEST_TURN: u64 = 2 * MILLISECOND;

pub struct Worker<T: Task> {
    pub equipment: T::Equipment,
    pub meter: Meter,
    scheduler: &'static Scheduler<T>,
    lane: &'static Lane<T>,
    pub gauge: Gauge,
    stretch: Stretch,
    /// Of the running task.
    pace: Cell<Pace>,
    /// When the running task first woke another, if it is not `Quick`.
    first_wake: Cell<Option<u64>>,
    /// When the queue was last seen empty.
    backlog_since: Cell<Mark>,
    /// Slices to run before more adopted tasks may jump the queue.
    adoption_pause: Cell<usize>,
    adopted_stranded: Cell<bool>,
    chores_at: Cell<Mark>,
    review_at: Cell<u64>,
    times_blocked: Cell<i64>,
    /// The lane to look at next, so that workers do not all go to the same one.
    neighbour: Cell<usize>,
    last_poll_wait: Cell<u64>,
}

impl<T: Task> Worker<T> {
    /// Call on the thread that will be worker `index`.
    pub fn new(scheduler: &'static Scheduler<T>, index: usize, equipment: T::Equipment) -> Self {
        let lane = &scheduler.crew().lanes[index];
        lane.probe.get_or_init(ThreadProbe::current);
        Self {
            equipment,
            meter: Meter::new(),
            scheduler,
            lane,
            gauge: Gauge::default(),
            stretch: Stretch::new(),
            pace: Cell::new(Pace::Quick),
            first_wake: Cell::new(None),
            backlog_since: Cell::default(),
            adoption_pause: Cell::new(0),
            adopted_stranded: Cell::new(false),
            chores_at: Cell::default(),
            review_at: Cell::new(0),
            times_blocked: Cell::new(0),
            neighbour: Cell::new(index),
            last_poll_wait: Cell::new(u64::MAX),
        }
    }

    #[inline(always)]
    fn queue(&self) -> &RunQueue<T> {
        &self.lane.busy.queue
    }

    #[inline(always)]
    fn mark(&self) -> Mark {
        Mark { at: self.meter.lap_start(), steps: self.gauge.steps() }
    }

    #[inline(always)]
    fn span_since(&self, mark: Mark) -> Span {
        Span { took: self.meter.lap_start().wrapping_sub(mark.at), steps: self.gauge.steps() - mark.steps }
    }

    /// How long a turn may go on starting messages.
    #[inline(always)]
    pub fn turn_budget(backlog: usize) -> u64 {
        (SLICE + backlog as u64 * TURN_PER_MESSAGE).min(LONGEST_TURN)
    }

    /// Works until the scheduler stops.
    #[inline(never)]
    pub fn run(&self) {
        self.scheduler.idle.join();
        let mut surplus = self.scheduler.idle.awake() > self.scheduler.idle.limit();
        while self.find_work(surplus) {
            surplus = false;
            while !surplus && let Some(task) = self.next_task() {
                self.run_slice(task);
                if self.span_since(self.chores_at.get()).took >= CHORE_INTERVAL {
                    surplus = self.off_the_books(|| self.chores());
                }
            }
        }
    }

    #[inline(always)]
    fn next_task(&self) -> Option<&'static T> {
        match self.adoption_pause.get() {
            0 if self.scheduler.has_ownerless_work() => self.adopt(),
            0 => {}
            // The watcher may have taken the tasks that the pause was for.
            pause => self.adoption_pause.set(pause.min(self.queue().backlog()).saturating_sub(1)),
        }
        self.queue().pop_next().or_else(|| self.queue().pop_front())
    }

    #[inline(never)]
    fn run_slice(&self, mut task: &'static T) {
        let start = self.meter.lap_start();
        let backlog = self.queue().backlog() as u64;
        let mut slice = if backlog * SLICE > ROUND { ROUND / backlog } else { SLICE };
        let mut turns = 0;
        loop {
            let again;
            if task.account().must_be_timed() {
                again = task.run(self);
                turns += 1;
            } else {
                let read_at = self.meter.lap_start();
                self.reconsider_offer(Pace::Quick);
                (task, again) = self.run_chain(task, read_at);
                turns += if self.meter.lap_start() == read_at { 1 } else { self.stretch.length() };
            }
            task = match (self.queue().pop_next(), again) {
                (None, false) => return,
                (None, true) => {
                    slice = slice.min(SOLO_SLICE);
                    task
                }
                (Some(woken), false) => woken,
                (Some(woken), true) => {
                    self.queue().push_back(task);
                    woken
                }
            };
            if turns >= SLICE_TURNS || self.meter.lap_start().wrapping_sub(start) >= slice {
                return self.queue().push_back(task);
            }
        }
    }

    /// Follows untimed tasks that wake one another, until the clock is next read: before that no
    /// decision can change. Returns the last, and whether it asks for another turn.
    #[inline(always)]
    fn run_chain(&self, mut task: &'static T, read_at: u64) -> (&'static T, bool) {
        loop {
            let again = task.run_untimed(self);
            if again || self.meter.lap_start() != read_at {
                return (task, again);
            }
            match self.queue().pop_next_if(|woken| !woken.account().must_be_timed()) {
                Some(woken) => task = woken,
                None => return (task, false),
            }
        }
    }
}
