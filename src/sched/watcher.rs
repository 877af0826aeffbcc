//! The backstop for callbacks that block or compute for long without warning.
//!
//! While any worker is awake the watcher naps and looks. It frees the tasks that wait behind a
//! stalled worker, and lets one more worker wake for each that is held up. While all that are awake
//! have stalled, it naps in the poller. With every worker parked it parks too.

use super::meter::LONG_COMPUTATION;
use super::scheduler::{Scheduler, Task};
use super::stall::{Cause, Stall};
use crate::base::clock::{CheapClock, MICROSECOND, MILLISECOND};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// A worker in one message for this long has stalled. A few times what it takes to wake another.
const STALL: u64 = 150 * MICROSECOND;
/// While every processor is busy, a worker that was only preempted keeps its tasks for this long.
/// Moving them costs their caches and their places (measured: a fifth of a game server's speed).
const PREEMPTED: u64 = 20 * MILLISECOND;
/// The nap after a look that found something to do. It doubles with each that does not.
const SHORTEST_NAP: u64 = 200 * MICROSECOND;
/// Skynet's own backstop has this period. A look costs about 15 µs (measured), which is 0.6% of it.
const LONGEST_NAP: u64 = 2500 * MICROSECOND;

#[derive(Clone, Copy, Default)]
struct Watched {
    stall: Option<Stall>,
    computed: u64,
    held_up: bool,
}

struct Watcher<T: Task> {
    scheduler: &'static Scheduler<T>,
    clock: CheapClock,
    workers: Vec<Watched>,
    /// Our part of the limit.
    held_up: u32,
    /// No worker can poll.
    polls: bool,
}

/// Watches until the scheduler stops.
pub fn watch<T: Task>(scheduler: &'static Scheduler<T>) {
    let (clock, workers) = (CheapClock::get(), vec![Watched::default(); scheduler.shared().remotes.len()]);
    let mut watcher = Watcher { scheduler, clock, workers, held_up: 0, polls: false };
    let (mut nap, mut parked_for) = (SHORTEST_NAP, 0);
    while !scheduler.idle.is_stopping() {
        let polled_at = scheduler.polled_at.load(Relaxed);
        watcher.nap(nap);
        let is_quiet = nap == LONGEST_NAP || parked_for >= LONGEST_NAP;
        nap = if watcher.look(nap) { SHORTEST_NAP } else { (2 * nap).min(LONGEST_NAP) };
        // Workers that park between frequent events would have to wake us each time.
        if is_quiet && scheduler.idle.awake() == 0 && scheduler.polled_at.load(Relaxed) == polled_at {
            let start = clock.now();
            T::before_park();
            scheduler.idle.park_watcher();
            parked_for = clock.now().wrapping_sub(start);
            nap = if parked_for >= LONGEST_NAP { SHORTEST_NAP } else { LONGEST_NAP };
        }
    }
}

impl<T: Task> Watcher<T> {
    fn nap(&self, length: u64) {
        let Some(_token) = self.polls.then(|| self.scheduler.take_token()).flatten() else {
            return std::thread::sleep(Duration::from_nanos(length));
        };
        let (events, start) = (self.scheduler.shared().events, self.clock.now());
        while let Some(left @ 1..) = length.checked_sub(self.clock.now().wrapping_sub(start)) {
            if !events.deliver_next() {
                events.collect(Some(Duration::from_nanos(left)));
            }
        }
    }

    /// True if it found something to do.
    fn look(&mut self, passed: u64) -> bool {
        let (scheduler, now) = (self.scheduler, self.clock.now());
        let (idle, remotes) = (&scheduler.idle, &scheduler.shared().remotes);
        // The clocks of two processors may disagree, so a whole nap counts as well.
        let age =
            |watched: &Watched| watched.stall.map_or(0, |it| it.lasted.max(now.saturating_sub(it.since)));
        let (mut stalled, mut tasks_wait) = (0, scheduler.has_public_work());
        for (index, (watched, remote)) in self.workers.iter_mut().zip(remotes).enumerate() {
            if Stall::follow(&mut watched.stall, scheduler, index, passed).is_some() {
                (watched.computed, watched.held_up) = (0, false);
            }
            if age(watched) >= STALL || remote.blocking.load(Relaxed) {
                T::on_stall(index);
                stalled += 1;
                tasks_wait |= !remote.hot.queue.is_empty();
            }
        }
        let awake = idle.awake();
        let all_stalled = stalled >= awake;

        let mut acted = false;
        if tasks_wait || (all_stalled && !idle.has_room()) || idle.is_over_limit() {
            for (watched, remote) in self.workers.iter_mut().zip(remotes) {
                if age(watched) >= STALL && !watched.held_up && !remote.blocking.load(Relaxed) {
                    watched.diagnose();
                    acted |= tasks_wait;
                }
            }
        }
        let held_up = self.workers.iter().filter(|watched| watched.held_up).count() as u32;
        idle.change_limit(std::mem::replace(&mut self.held_up, held_up), held_up);

        for (watched, remote) in self.workers.iter().zip(remotes) {
            let is_held_up = watched.held_up || remote.blocking.load(Relaxed);
            let patience = if is_held_up || idle.has_room() { STALL } else { PREEMPTED };
            if age(watched) >= patience && !remote.hot.queue.is_empty() {
                remote.hot.queue.flush(&scheduler.global, now);
                acted = true;
            }
        }
        let unpolled = all_stalled && scheduler.is_token_free();
        let wakes = idle.has_room() && (unpolled || scheduler.has_public_work());
        if wakes {
            scheduler.notify();
        }
        self.polls = unpolled && !wakes;
        acted || wakes
    }
}

impl Watched {
    /// A worker that was only preempted is not held up: waking another would make that worse.
    fn diagnose(&mut self) {
        if let Some(Cause { runnable, computed }) = self.stall.as_mut().map(Stall::diagnose) {
            self.computed += computed;
            self.held_up = !runnable || self.computed >= LONG_COMPUTATION;
        }
    }
}
