//! Keeps very cheap tasks that talk to each other on one worker.
//!
//! A message between processors costs several times a cheap one, so spreading such tasks slows
//! them down (measured: a fan-in, threefold). Independent tasks keep a thief busy. If what it stole
//! was cheap and ran out quickly, it depended on tasks that stayed behind, and the thief asks that
//! worker to *huddle*: to make no offers for a while, or until it meets a turn with real work in it.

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

/// The cheap clock until which a worker huddles, or 0.
#[derive(Default)]
pub struct Huddle(AtomicU64);

impl Huddle {
    #[inline]
    pub fn holds_at(&self, now: u64) -> bool {
        // A time too far ahead is from a processor whose counter differs from ours.
        self.0.load(Relaxed).wrapping_sub(now) <= HUDDLE
    }
}

#[derive(Clone, Copy)]
struct Theft {
    victim: &'static Huddle,
    at: u64,
    steps: u64,
}

/// One worker's view of how cheap its work is.
#[derive(Default)]
pub struct Gauge {
    /// Messages sent and received.
    steps: Cell<u64>,
    theft: Cell<Option<Theft>>,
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
        self.theft.set(Some(Theft { victim, at: now, steps: self.steps() }));
    }

    /// `own` is this worker's.
    pub fn after_slow_turn(&self, own: &Huddle, steps_before: u64, took: u64) {
        if !self.is_cheap(steps_before, took) {
            self.theft.set(None);
            if own.0.load(Relaxed) != 0 {
                own.0.store(0, Relaxed);
            }
        }
    }

    pub fn ran_dry(&self, now: u64) {
        if let Some(Theft { victim, at, steps }) = self.theft.take() {
            let lasted = now.wrapping_sub(at);
            if lasted < SHORT_LIVED && self.is_cheap(steps, lasted) {
                victim.0.store(now + HUDDLE, Relaxed);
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
        gauge.ran_dry(START + lasted);
        assert!(!victim.holds_at(START + lasted + HUDDLE + 1));
        victim.holds_at(START + lasted)
    }

    #[test]
    fn only_cheap_work_that_runs_out_quickly_huddles() {
        assert!(huddles_after(1000, 100 * MICROSECOND, 0));
        assert!(!huddles_after(50, 100 * MICROSECOND, 0));
        assert!(!huddles_after(1_000_000, 50 * MILLISECOND, 0));
        assert!(!huddles_after(1000, 100 * MICROSECOND, 50 * MICROSECOND));
    }
}
