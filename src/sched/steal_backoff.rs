//! Keeps very cheap tasks that talk to each other on one worker.
//!
//! A message between processors costs several times a cheap one, so spreading such tasks slows
//! them down (measured: a fan-in, threefold). Independent tasks keep a thief busy. If what it stole
//! was cheap and ran out quickly, it depended on tasks that stayed behind. The victim then makes no
//! offers for a while, or until it meets work that is not cheap.

use crate::base::clock::{MICROSECOND, MILLISECOND};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Stolen work that lasts longer than this was worth moving. Guessed.
const SHORT_LIVED: u64 = 2 * MILLISECOND;
/// The most that a send or a receipt takes in cheap work, with its cache misses (measured: 110 to
/// 270 ns). Lua's take over 1 µs.
const CHEAP_STEP: u64 = MICROSECOND / 2;
/// Trying again after this long costs about a percent (measured).
const BACKOFF: u64 = 50 * MILLISECOND;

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

#[derive(Default)]
pub struct StealBackoff {
    /// On the cheap clock, or 0.
    until: AtomicU64,
}

impl StealBackoff {
    #[inline]
    pub fn holds_at(&self, now: u64) -> bool {
        // A time too far ahead is from a processor whose counter differs from ours.
        self.until.load(Relaxed).wrapping_sub(now).wrapping_sub(1) < BACKOFF
    }

    /// For a thief, when the work that it stole has run out.
    pub fn judge(&self, stolen: Span, now: u64) {
        if stolen.took < SHORT_LIVED && stolen.is_cheap() {
            self.until.store(now + BACKOFF, Relaxed);
        }
    }

    pub fn lift(&self) {
        if self.until.load(Relaxed) != 0 {
            self.until.store(0, Relaxed);
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn only_cheap_work_that_runs_out_quickly_stops_the_offers() {
        let now = 1000 * MILLISECOND;
        let holds_after = |steps, took| {
            let backoff = StealBackoff::default();
            backoff.judge(Span { took, steps }, now);
            assert!(!backoff.holds_at(now + BACKOFF));
            backoff.holds_at(now)
        };
        assert!(holds_after(1000, 100 * MICROSECOND));
        assert!(!holds_after(50, 100 * MICROSECOND));
        assert!(!holds_after(1_000_000, 50 * MILLISECOND));
    }
}
