//! One worker's loop: run a slice, do the chores, find more work or sleep.

use super::account::Account;
use super::habit::{Pace, WORTH_A_WAKE};
use super::huddle::Gauge;
use super::idle::Bed;
use super::meter::Meter;
use super::run_queue::RunQueue;
use super::scheduler::{Lane, Scheduler, Seat, Task};
use super::stretch::Stretch;
use crate::base::clock::{MICROSECOND, MILLISECOND};
use crate::base::os::{self, ThreadProbe};
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

/// A task and those that it wakes in turn share a slice, and then the queue moves on. A slice is
/// long enough to repay warming the cache for a Lua service (measured on 2,500 pairs).
const SLICE: u64 = 50 * MICROSECOND;
/// The slice of a task that only feeds itself, and so leaves no other's data in the cache. Guessed.
const SOLO_SLICE: u64 = 10 * MICROSECOND;
/// With a long queue slices shrink, so that going round it takes no longer than this, or than one
/// turn for each task. Two of skynet's clock ticks.
const ROUND: u64 = 20 * MILLISECOND;
/// Ends a slice of very cheap turns sooner: by then they have repaid the switch (measured).
const SLICE_TURNS: u32 = 64;
/// A backlog earns a longer turn, so that a hub or the logger keeps up with its many senders.
/// Guessed, from the cost of one Lua message.
const TURN_PER_MESSAGE: u64 = 2 * MICROSECOND;
const LONGEST_TURN: u64 = 2 * MILLISECOND;
/// How often a busy worker looks up. Polling costs it 0.5 µs (measured).
const CHORE_INTERVAL: u64 = 100 * MICROSECOND;
/// How often a busy worker compares its load with the others'. Guessed: a few of the kernel's
/// own time slices.
const REVIEW_INTERVAL: u64 = 5 * MILLISECOND;
/// Injected or stranded tasks that a busy worker takes at once. From crossbeam-deque.
const ADOPTED_BATCH: usize = 32;
/// The poller spins this long if its last wait was no longer. That covers a loopback round trip
/// with a sleeping peer (measured: 45 µs), and never happens at light load.
const POLL_SPIN: u64 = 100 * MICROSECOND;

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
    backlog_since: Cell<u64>,
    /// Slices to run before more adopted tasks may jump the queue.
    adoption_pause: Cell<usize>,
    adopted_stranded: Cell<bool>,
    chores_at: Cell<u64>,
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
            stretch: Stretch::default(),
            pace: Cell::new(Pace::Quick),
            first_wake: Cell::new(None),
            backlog_since: Cell::new(0),
            adoption_pause: Cell::new(0),
            adopted_stranded: Cell::new(false),
            chores_at: Cell::new(0),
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

    /// Runs `handle`, and charges its processor time to `account`.
    #[inline(always)]
    pub fn time(&self, account: &'static Account, handle: impl FnOnce()) {
        self.gauge.step();
        let timed = account.must_be_timed();
        if timed {
            self.end_stretch();
        }
        handle();
        if timed {
            account.charge_timed(self.lap(), self.meter.clock_cost());
        } else if self.stretch.charge(account) || self.lane.busy.stalled.load(Relaxed) {
            self.close_stretch(Some(account));
        }
    }

    /// Brings the meter up to date.
    #[inline(always)]
    pub fn end_stretch(&self) {
        if !self.stretch.is_empty() {
            self.close_stretch(None);
        }
    }

    #[inline(never)]
    fn close_stretch(&self, last: Option<&Account>) {
        let stalled = self.lane.busy.stalled.load(Relaxed);
        self.lane.busy.stalled.store(false, Relaxed);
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
    fn lap(&self) -> u64 {
        let cpu = self.meter.lap();
        self.lane.busy.since.store(self.meter.lap_start(), Relaxed);
        cpu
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
                if self.meter.lap_start().wrapping_sub(self.chores_at.get()) >= CHORE_INTERVAL {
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

    /// Injected and stranded tasks take turns to go first, but get no more than half of the slices.
    #[cold]
    fn adopt(&self) {
        let Scheduler { injected, stranded, .. } = self.scheduler;
        let their_turn = !self.adopted_stranded.get() || injected.backlog() == 0;
        self.adopted_stranded.set(their_turn && stranded.backlog() > 0);
        let source = if self.adopted_stranded.get() { stranded } else { injected };
        let share = source.backlog().div_ceil(self.scheduler.idle.awake().max(1) as usize);
        // A task behind a slow one would be stranded again, and lose its place each time.
        let tasks = source.steal_until(share.min(ADOPTED_BATCH), |task| task.habit().pace() != Pace::Quick);
        self.adoption_pause.set(tasks.len() + tasks.len().min(self.queue().backlog()));
        self.queue().extend_front(&tasks);
    }

    #[inline(always)]
    fn run_slice(&self, mut task: &'static T) {
        let start = self.meter.lap_start();
        let backlog = self.queue().backlog() as u64;
        let mut slice = if backlog * SLICE > ROUND { ROUND / backlog } else { SLICE };
        for turns in 1.. {
            let again = self.run_turn(task);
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
            if turns == SLICE_TURNS || self.meter.lap_start().wrapping_sub(start) >= slice {
                return self.queue().push_back(task);
            }
        }
    }

    #[inline(always)]
    fn run_turn(&self, task: &'static T) -> bool {
        let start = self.meter.lap_start();
        let pace = task.habit().pace();
        self.pace.set(pace);
        if self.queue().backlog() == 0 {
            self.withdraw_offer();
        } else if pace != Pace::Quick || start.wrapping_sub(self.backlog_since.get()) >= WORTH_A_WAKE {
            self.offer();
        }
        let steps = self.gauge.steps();
        let again = task.run(self);
        let took = self.meter.lap_start().wrapping_sub(start);
        if pace != Pace::Quick || took >= WORTH_A_WAKE {
            self.learn(task, took, steps);
        }
        again
    }

    #[inline(never)]
    fn learn(&self, task: &T, took: u64, steps_before: u64) {
        // Not the lower mark below, which an interrupt alone can reach.
        if took >= SLICE {
            self.gauge.after_slow_turn(&self.lane.huddle, steps_before, took);
        }
        let end = self.meter.lap_start();
        self.pace.set(Pace::Quick);
        task.habit().observe(match self.first_wake.take() {
            Some(wake) if end.saturating_sub(wake) >= WORTH_A_WAKE => Pace::Lingering,
            _ if took >= WORTH_A_WAKE => Pace::Slow,
            _ => Pace::Quick,
        });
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
    fn withdraw_offer(&self) {
        self.backlog_since.set(self.meter.lap_start());
        if self.lane.offered.load(Relaxed) {
            self.lane.offered.store(false, Relaxed);
        }
    }

    /// Returns true if this worker is one too many, and has handed its tasks on.
    #[cold]
    fn chores(&self) -> bool {
        let scheduler = self.scheduler;
        let now = self.meter.lap_start();
        self.chores_at.set(now);
        if scheduler.idle.is_stopping() {
            return true;
        }
        if self.queue().is_empty() {
            return false;
        }
        if self.gauge.review(&self.lane.huddle, now) {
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

    fn other_lanes(&self) -> impl Iterator<Item = &'static Lane<T>> {
        let lanes = &self.scheduler.crew().lanes;
        self.neighbour.set((self.neighbour.get() + 1) % lanes.len());
        let (before, after) = lanes.split_at(self.neighbour.get());
        after.iter().chain(before).filter(|lane| !std::ptr::eq(*lane, self.lane))
    }

    /// Returns with a task in the queue, or false when the scheduler stops.
    #[inline(never)]
    fn find_work(&self, mut surplus: bool) -> bool {
        let scheduler = self.scheduler;
        self.end_stretch();
        self.gauge.ran_dry(&self.lane.huddle, self.meter.lap_start());
        self.lane.busy.since.store(0, Relaxed);
        self.withdraw_offer();
        scheduler.idle.begin_search();
        while !scheduler.idle.is_stopping() {
            if !std::mem::take(&mut surplus) && self.search() {
                scheduler.idle.end_search();
                self.pass_on_work();
                self.lap();
                self.backlog_since.set(self.meter.lap_start());
                self.chores_at.set(self.meter.lap_start());
                return true;
            }
            match scheduler.take_seat() {
                Some(seat) => self.wait_for_events(seat),
                None => {
                    self.lie_down(Bed::Parked);
                    scheduler.idle.park();
                }
            }
        }
        false
    }

    fn search(&self) -> bool {
        let idle = &self.scheduler.idle;
        if self.queue().is_empty() && self.scheduler.has_ownerless_work() {
            self.adopt();
        }
        if self.queue().is_empty() && idle.awake() <= idle.limit() {
            for lane in self.other_lanes().filter(|lane| lane.has_offer()) {
                let stolen = lane.busy.queue.steal_half();
                if !stolen.is_empty() {
                    self.queue().extend_back(&stolen);
                    self.gauge.stole_from(&lane.huddle, self.meter.now());
                    break;
                }
            }
        }
        !self.queue().is_empty()
    }

    fn pass_on_work(&self) {
        if self.scheduler.idle.has_room() && self.scheduler.has_public_work() {
            self.scheduler.notify();
        }
    }

    fn lie_down(&self, bed: Bed) {
        self.queue().trim();
        crate::memory::heap::trim();
        self.scheduler.idle.lie_down(bed);
        self.pass_on_work();
    }

    fn wait_for_events(&self, seat: Seat) {
        let scheduler = self.scheduler;
        let (idle, crew) = (&scheduler.idle, scheduler.crew());
        let start = self.meter.now();
        let waited = || self.meter.now().wrapping_sub(start);
        let spare_processor = crew.spare_processor && idle.awake() <= crew.processors;
        if spare_processor && self.last_poll_wait.get() <= POLL_SPIN {
            while waited() < POLL_SPIN {
                if scheduler.poll(&seat, self.meter.now()) || scheduler.has_public_work() {
                    return;
                }
                // Whoever we are waiting for may need this very processor.
                std::thread::yield_now();
            }
        }
        scheduler.injected.trim();
        scheduler.stranded.trim();
        self.lie_down(Bed::Polling);
        // The interrupt of an earlier stop may have gone to another poll.
        let ready = !idle.is_stopping() && crew.events.wait(true);
        self.last_poll_wait.set(waited());
        idle.leave_poller();
        scheduler.polled_at.store(self.meter.now(), Relaxed);
        if ready {
            crew.events.deliver();
        }
    }
}
