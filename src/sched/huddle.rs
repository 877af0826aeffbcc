//! Keeps very cheap tasks that talk to each other on one worker.
//!
//! A message between processors costs several times a cheap one, so spreading such tasks slows
//! them down (measured: a fan-in, threefold). Independent tasks keep a thief busy. If what it stole
//! was cheap and ran out quickly, it depended on tasks that stayed behind, and the thief asks that
//! worker to *huddle*: to make no offers for a while, or until it meets a turn with real work in it.
//! It does the same, and gives the tasks back, if both together now do less than the one did alone,
//! as happens when they meet at a lock.

use crate::base::clock::{MICROSECOND, MILLISECOND};
use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Stolen work that lasts longer than this was worth moving. Guessed.
const SHORT_LIVED: u64 = 2 * MILLISECOND;
/// The most that a send or a receipt takes in cheap work, with its cache misses (measured: 110 to
/// 270 ns). Lua's take over 1 µs.
const CHEAP_STEP: u64 = MICROSECOND / 2;
/// Trying again then costs a few percent (measured).
const HUDDLE: u64 = 20 * MILLISECOND;

/// A worker's pace is taken over this long. Guessed: long enough to hide an interrupt.
const WINDOW: u64 = MILLISECOND;

#[derive(Default)]
pub struct Huddle {
    /// The cheap clock until which the worker huddles, or 0.
    until: AtomicU64,
    /// Its steps in a window, or 0 if it has not been busy that long.
    pace: AtomicU64,
}

impl Huddle {
    #[inline]
    pub fn holds_at(&self, now: u64) -> bool {
        // A time too far ahead is from a processor whose counter differs from ours.
        self.until.load(Relaxed).wrapping_sub(now) <= HUDDLE
    }
}

#[derive(Clone, Copy)]
struct Theft {
    victim: &'static Huddle,
    victims_pace: u64,
    warm: bool,
    at: u64,
    steps: u64,
}

/// One worker's view of how cheap its work is.
#[derive(Default)]
pub struct Gauge {
    /// Messages sent and received.
    steps: Cell<u64>,
    theft: Cell<Option<Theft>>,
    /// The time and the steps at the start of the window.
    window: Cell<Option<(u64, u64)>>,
}

impl Gauge {
    #[inline(always)]
    pub fn step(&self) {
        self.steps.set(self.steps.get() + 1);
    }

    #[inline(always)]
    pub fn steps(&self) -> u64 {
        self.steps.get()
    }

    fn is_cheap(&self, steps_before: u64, took: u64) -> bool {
        took < (self.steps() - steps_before) * CHEAP_STEP
    }

    pub fn stole_from(&self, victim: &'static Huddle, now: u64) {
        self.theft.set(Some(Theft {
            victim,
            victims_pace: victim.pace.load(Relaxed),
            warm: false,
            at: now,
            steps: self.steps(),
        }));
    }

    /// `own` is this worker's.
    pub fn after_slow_turn(&self, own: &Huddle, steps_before: u64, took: u64) {
        if !self.is_cheap(steps_before, took) {
            self.theft.set(None);
            if own.until.load(Relaxed) != 0 {
                own.until.store(0, Relaxed);
            }
        }
    }

    /// Call often while busy. True if this worker should give its tasks back.
    pub fn review(&self, own: &Huddle, now: u64) -> bool {
        let (start, steps) = self.window.get().unwrap_or((now, self.steps()));
        let lasted = now.wrapping_sub(start);
        if lasted < WINDOW {
            self.window.set(Some((start, steps)));
            return false;
        }
        self.window.set(Some((now, self.steps())));
        let pace = (self.steps() - steps) * WINDOW / lasted;
        own.pace.store(pace, Relaxed);
        match self.theft.take() {
            // In the first window the caches are cold, and the victim's pace is from before.
            Some(theft @ Theft { warm: false, .. }) => self.theft.set(Some(Theft { warm: true, ..theft })),
            Some(Theft { victim, victims_pace, .. }) if self.is_cheap(steps, lasted) => {
                let together = victim.pace.load(Relaxed);
                if together > 0 && pace + together < victims_pace {
                    victim.until.store(now + HUDDLE, Relaxed);
                    return true;
                }
            }
            _ => {}
        }
        false
    }

    pub fn ran_dry(&self, own: &Huddle, now: u64) {
        if self.window.take().is_some() {
            own.pace.store(0, Relaxed);
        }
        if let Some(Theft { victim, at, steps, .. }) = self.theft.take() {
            let lasted = now.wrapping_sub(at);
            if lasted < SHORT_LIVED && self.is_cheap(steps, lasted) {
                victim.until.store(now + HUDDLE, Relaxed);
            }
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    const START: u64 = 1000 * MILLISECOND;

    fn huddles_after(steps: u64, lasted: u64, slow_turn: u64) -> bool {
        let (gauge, victim) = (Gauge::default(), Box::leak(Box::<Huddle>::default()));
        gauge.stole_from(victim, START);
        (0..steps).for_each(|_| gauge.step());
        gauge.after_slow_turn(&Huddle::default(), steps - 1, slow_turn);
        gauge.ran_dry(&Huddle::default(), START + lasted);
        assert!(!victim.holds_at(START + lasted + HUDDLE + 1));
        victim.holds_at(START + lasted)
    }

    fn gives_back(victim_alone: u64, each_together: u64) -> bool {
        let (gauge, victim) = (Gauge::default(), Box::leak(Box::<Huddle>::default()));
        victim.pace.store(victim_alone, Relaxed);
        gauge.stole_from(victim, START);
        victim.pace.store(each_together, Relaxed);
        (0..3).any(|window| {
            (0..each_together).for_each(|_| gauge.step());
            gauge.review(&Huddle::default(), START + window * WINDOW)
        })
    }

    #[test]
    fn only_cheap_work_that_slows_down_is_given_back() {
        assert!(gives_back(20_000, 6_000));
        assert!(!gives_back(20_000, 15_000));
        assert!(!gives_back(900, 300));
    }

    #[test]
    fn only_cheap_work_that_runs_out_quickly_huddles() {
        assert!(huddles_after(1000, 100 * MICROSECOND, 0));
        assert!(!huddles_after(50, 100 * MICROSECOND, 0));
        assert!(!huddles_after(1_000_000, 50 * MILLISECOND, 0));
        assert!(!huddles_after(1000, 100 * MICROSECOND, 50 * MICROSECOND));
    }
}
