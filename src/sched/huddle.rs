//! Keeps very cheap tasks that talk to each other on one worker.
//!
//! A message between processors costs several times a cheap one, so spreading such tasks slows
//! them down (measured: a fan-in, threefold). Independent tasks keep a thief busy. If what it stole
//! was cheap and ran out quickly, it depended on tasks that stayed behind, and the thief asks that
//! worker to *huddle*: to make no offers for a while, or until it meets real work.

use crate::base::clock::{MICROSECOND, MILLISECOND};
use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Stolen work that lasts longer than this was worth moving. Guessed.
const SHORT_LIVED: u64 = 2 * MILLISECOND;
/// The most that a send or a receipt takes in cheap work, with its cache misses (measured: 110 to
/// 270 ns). Lua's take over 1 µs.
const CHEAP_STEP: u64 = MICROSECOND / 2;
/// Trying again then costs about a percent (measured).
const HUDDLE: u64 = 50 * MILLISECOND;

#[derive(Default)]
pub struct Huddle {
    /// The cheap clock until which the worker huddles, or 0.
    until: AtomicU64,
}

impl Huddle {
    #[inline]
    pub fn holds_at(&self, now: u64) -> bool {
        // A time too far ahead is from a processor whose counter differs from ours.
        self.until.load(Relaxed).wrapping_sub(now) <= HUDDLE
    }
}

/// A point in one worker's run.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    pub at: u64,
    pub steps: u64,
}

/// Time spent, and the messages sent and received in it.
#[derive(Clone, Copy)]
pub struct Span {
    pub took: u64,
    pub steps: u64,
}

impl Span {
    #[inline(always)]
    pub fn is_cheap(self) -> bool {
        self.took < self.steps * CHEAP_STEP
    }
}

/// One worker's view of how cheap its work is.
#[derive(Default)]
pub struct Gauge {
    /// Messages sent and received.
    steps: Cell<u64>,
    theft: Cell<Option<(&'static Huddle, Mark)>>,
}

impl Gauge {
    #[inline(always)]
    pub fn step(&self) {
        self.add_steps(1);
    }

    #[inline(always)]
    pub fn add_steps(&self, steps: usize) {
        self.steps.set(self.steps.get() + steps as u64);
    }

    #[inline(always)]
    pub fn steps(&self) -> u64 {
        self.steps.get()
    }

    pub fn stole_from(&self, victim: &'static Huddle, now: u64) {
        self.theft.set(Some((victim, Mark { at: now, steps: self.steps() })));
    }

    /// `own` is this worker's.
    pub fn met_real_work(&self, own: &Huddle) {
        self.theft.set(None);
        if own.until.load(Relaxed) != 0 {
            own.until.store(0, Relaxed);
        }
    }

    pub fn ran_dry(&self, now: u64) {
        if let Some((victim, theft)) = self.theft.take() {
            let loot = Span { took: now.wrapping_sub(theft.at), steps: self.steps() - theft.steps };
            if loot.took < SHORT_LIVED && loot.is_cheap() {
                victim.until.store(now + HUDDLE, Relaxed);
            }
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    const START: u64 = 1000 * MILLISECOND;

    fn huddles_after(steps: u64, lasted: u64, real_work: bool) -> bool {
        let (gauge, victim) = (Gauge::default(), Box::leak(Box::<Huddle>::default()));
        gauge.stole_from(victim, START);
        (0..steps).for_each(|_| gauge.step());
        if real_work {
            gauge.met_real_work(&Huddle::default());
        }
        gauge.ran_dry(START + lasted);
        assert!(!victim.holds_at(START + lasted + HUDDLE + 1));
        victim.holds_at(START + lasted)
    }

    #[test]
    fn only_cheap_work_that_runs_out_quickly_huddles() {
        assert!(huddles_after(1000, 100 * MICROSECOND, false));
        assert!(!huddles_after(50, 100 * MICROSECOND, false));
        assert!(!huddles_after(1_000_000, 50 * MILLISECOND, false));
        assert!(!huddles_after(1000, 100 * MICROSECOND, true));
    }
}
