//! The backstop for callbacks that block or compute for long.
//!
//! While any worker is awake the watcher naps and looks. It frees the tasks that wait behind a
//! stalled worker, lets one more worker wake for each that is held up, and polls for events when
//! nobody else has. With every worker asleep it sleeps too.

use super::governor::{Governor, Reading};
use super::scheduler::{Lane, Scheduler, Task};
use crate::base::clock::{CheapClock, MICROSECOND, MILLISECOND};
use std::num::NonZero;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// A worker in one message for this long has stalled. About the time it takes to wake another.
const STALL: u64 = 50 * MICROSECOND;
/// After this long its tasks move even if they then have to wait their turn elsewhere. Guessed.
const LONG_STALL: u64 = MILLISECOND;
/// The nap while a worker is busy and a processor is free. A look costs about 12 µs (measured).
const SHORT_NAP: u64 = 200 * MICROSECOND;
/// The nap when a look would take a processor from a worker, or all that are awake have stalled.
const LONG_NAP: u64 = MILLISECOND;
/// The nap at light load, when a look finds every worker asleep. Skynet's own backstop has this
/// period.
const DOZE: u64 = 2500 * MICROSECOND;
/// A callback that has computed for this long is held up, like one that blocks. Guessed.
const LONG_COMPUTATION: u64 = 500 * MICROSECOND;
/// The kernel's default of 50 µs would stretch a short nap by a quarter.
const TIMER_SLACK: NonZero<u64> = NonZero::new(5 * MICROSECOND).unwrap();

/// What is known about the message that a worker has stalled in.
#[derive(Clone, Copy, Default)]
struct Stall {
    since: u64,
    first_cpu: Option<u64>,
    held_up: bool,
}

impl Stall {
    /// A worker that was only preempted is not held up: waking another would make that worse.
    fn diagnose<T: Task>(&mut self, lane: &Lane<T>) {
        if let (false, Some(probe)) = (self.held_up, lane.probe.get()) {
            let cpu = probe.cpu();
            let computed = cpu.saturating_sub(*self.first_cpu.get_or_insert(cpu));
            // A clock that is moving spares the slow look into `/proc`.
            self.held_up = computed >= LONG_COMPUTATION || (probe.cpu() == cpu && !probe.is_runnable());
        }
    }
}

/// Watches until the scheduler stops.
pub fn watch<T: Task>(scheduler: &Scheduler<T>) {
    // Only precision depends on it.
    let _ = rustix::thread::set_current_timer_slack(Some(TIMER_SLACK));
    let clock = CheapClock::get();
    let mut stalls = vec![None; scheduler.crew().lanes.len()];
    let mut governor = Governor::default();
    let (mut nap, mut rested) = (SHORT_NAP, 0);
    while !scheduler.idle.is_stopping() {
        let polled_at = scheduler.polled_at.load(Relaxed);
        std::thread::sleep(Duration::from_nanos(nap));
        let unpolled = scheduler.polled_at.load(Relaxed) == polled_at;
        let dozed = nap == DOZE;
        nap = look(scheduler, &mut stalls, &mut governor, clock.now(), unpolled);
        // Workers that doze off between frequent events would have to wake us each time.
        if unpolled && scheduler.idle.awake() == 0 && (dozed || rested >= DOZE) {
            let start = clock.now();
            scheduler.idle.rest_watcher();
            rested = clock.now().wrapping_sub(start);
            nap = SHORT_NAP;
        }
    }
}

fn read_totals<T: Task>(lanes: &[Lane<T>], at: u64) -> Reading {
    let steps = lanes.iter().map(|lane| lane.busy.steps.load(Relaxed)).sum();
    Reading { at, steps, real_work: lanes.iter().map(|lane| lane.busy.real_work.load(Relaxed)).sum() }
}

/// Returns how long to nap.
fn look<T: Task>(
    scheduler: &Scheduler<T>,
    stalls: &mut [Option<Stall>],
    governor: &mut Governor,
    now: u64,
    unpolled: bool,
) -> u64 {
    let (idle, crew) = (&scheduler.idle, scheduler.crew());
    for (lane, stall) in crew.lanes.iter().zip(&mut *stalls) {
        let since = lane.busy.since.load(Relaxed);
        if stall.is_none_or(|stall| stall.since != since) {
            let stalled = since != 0 && now.saturating_sub(since) >= STALL;
            if stalled {
                lane.busy.stalled.store(true, Relaxed);
            }
            *stall = stalled.then(|| Stall { since, ..Stall::default() });
        }
    }

    // The clocks of two processors may disagree, so a whole nap without a poll counts as well.
    let overdue = unpolled || now.saturating_sub(scheduler.polled_at.load(Relaxed)) >= SHORT_NAP;
    let unwatched = overdue && scheduler.take_seat().map(|seat| scheduler.poll(&seat, now)).is_some();
    let stalled: Vec<_> =
        crew.lanes.iter().zip(&*stalls).filter_map(|(lane, stall)| Some((lane, (*stall)?.since))).collect();
    let work_waits =
        scheduler.has_ownerless_work() || stalled.iter().any(|(lane, _)| !lane.busy.queue.is_empty());
    let awake = idle.awake();
    let crowded = awake >= crew.processors && crew.lanes.len() > crew.processors as usize;
    if crowded && (work_waits || unwatched || awake > crew.processors) {
        for (lane, stall) in crew.lanes.iter().zip(&mut *stalls) {
            stall.iter_mut().for_each(|stall| stall.diagnose(lane));
        }
    }
    let held_up = stalls.iter().flatten().filter(|stall| stall.held_up).count() as u32;
    let limit = (crew.processors + held_up).min(crew.lanes.len() as u32);
    let wanted = governor.review(read_totals(&crew.lanes, now), crew.processors, awake, !stalled.is_empty());
    let governed = wanted < crew.processors;
    if scheduler.governed.load(Relaxed) != governed {
        scheduler.governed.store(governed, Relaxed);
    }
    idle.set_limit(if governed { wanted } else { limit });

    for &(lane, since) in &stalled {
        // With every processor busy, moving tasks only costs them their caches (measured: a third
        // of the speed of Lua services that take 130 µs a message).
        let soon_served = awake < limit && !lane.huddle.holds_at(now);
        if (soon_served || now.saturating_sub(since) >= LONG_STALL) && !lane.busy.queue.is_empty() {
            scheduler.stranded.extend_back(&lane.busy.queue.steal_all());
        }
    }

    let waking = (unwatched || scheduler.has_public_work()) && idle.has_room();
    if waking {
        scheduler.notify();
    }
    if waking || (awake as usize > stalled.len() && awake < limit) {
        SHORT_NAP
    } else if awake > 0 {
        LONG_NAP
    } else {
        DOZE
    }
}
