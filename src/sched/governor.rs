//! Finds out whether very cheap work goes faster on fewer workers.
//!
//! Busy tasks that meet at a lock or a mailbox can be several times slower on two processors than on
//! one (measured: launches, threefold). Nothing predicts that, so the watcher tries: it halves or
//! doubles the workers that may be awake, and keeps the change if more messages get through. A try
//! that fails is repeated less and less often. A stall, or a tenth of one processor in turns that are
//! not cheap, lifts the limit.

use super::huddle::Span;
use crate::base::clock::MILLISECOND;

/// The pace is taken over this long. Guessed: long enough to hide an interrupt.
const WINDOW: u64 = MILLISECOND;
/// A window with more real work than this is left alone. Guessed: interrupts stay far below it.
const LITTLE_WORK: u64 = WINDOW / 10;
/// Fewer workers must be faster by this many percent, which noise rarely is. Guessed.
const MARGIN: u64 = 10;
/// Windows between tries. A try takes two, so at the most patient it costs under 1%.
const LEAST_PATIENCE: u32 = 2;
const PATIENCE_AFTER_WIN: u32 = 16;
const MOST_PATIENCE: u32 = 256;

/// Real work that is this many windows apart may be only interrupts. Guessed.
const RARE_WORK: u32 = 32;

fn more_patience(windows: u32) -> u32 {
    (4 * windows).clamp(LEAST_PATIENCE, MOST_PATIENCE)
}

/// What all workers have done so far.
#[derive(Clone, Copy, Default)]
pub struct Reading {
    pub at: u64,
    /// Messages sent and received.
    pub steps: u64,
    /// Time in turns that were not cheap.
    pub real_work: u64,
}

#[derive(Clone, Copy)]
struct Try {
    halvings_before: u32,
    pace_before: u64,
}

#[derive(Default)]
pub struct Governor {
    window: Reading,
    /// Of the processors.
    halvings: u32,
    running_try: Option<Try>,
    /// Windows since the last change. In the first, tasks move and caches are cold.
    age: u32,
    patience: u32,
    /// Tries are of more workers. One that fails turns them round.
    upward: bool,
    /// Windows for which there has been a limit.
    limited_for: u32,
    /// The patience after a lift.
    caution: u32,
}

impl Governor {
    /// How many workers should be awake. `stalled` says that one is standing still.
    pub fn review(&mut self, now: Reading, processors: u32, awake: u32, stalled: bool) -> u32 {
        let lasted = now.at.wrapping_sub(self.window.at);
        let steps = now.steps - self.window.steps;
        // Until the limit has taken hold, waiting at a lock looks like real work.
        let settled = self.halvings > 0 && self.limited_for > 0;
        let heavy = stalled || awake == 0 || (settled && now.real_work - self.window.real_work > LITTLE_WORK);
        let all_workers = Span { took: lasted.saturating_mul(awake.into()), steps };
        if heavy || (lasted >= WINDOW && !all_workers.is_cheap()) {
            self.window = now;
            self.lift();
        } else if lasted >= WINDOW {
            self.window = now;
            self.age = self.age.saturating_add(1);
            self.limited_for = self.limited_for.saturating_add(u32::from(self.halvings > 0));
            self.judge(steps * WINDOW / lasted, processors, awake);
        }
        processors >> self.halvings
    }

    fn lift(&mut self) {
        if self.halvings > 0 {
            // A trickle of real work must not bring a try after each piece.
            let soon = self.limited_for < RARE_WORK;
            self.caution = if soon { more_patience(self.caution) } else { 0 };
            self.patience = self.caution;
        }
        (self.halvings, self.running_try, self.age, self.limited_for) = (0, None, 0, 0);
    }

    fn has_won(&self, pace: u64, pace_before: u64) -> bool {
        let beats = |fewer: u64, more: u64| fewer * 100 > more * (100 + MARGIN);
        if self.upward { !beats(pace_before, pace) } else { beats(pace, pace_before) }
    }

    fn judge(&mut self, pace: u64, processors: u32, awake: u32) {
        match self.running_try {
            _ if self.age < 2 => return,
            // No more workers came, so it shows nothing.
            Some(tried) if self.upward && awake <= processors >> tried.halvings_before => {
                (self.halvings, self.running_try) = (tried.halvings_before, None)
            }
            Some(tried) if self.has_won(pace, tried.pace_before) => {
                (self.patience, self.running_try) = (PATIENCE_AFTER_WIN, None)
            }
            Some(tried) => {
                self.patience = more_patience(self.patience);
                (self.halvings, self.running_try) = (tried.halvings_before, None);
                self.upward = !self.upward;
            }
            None if self.age < self.patience => return,
            None => {
                if self.halvings == 0 {
                    self.limited_for = 0;
                }
                self.upward = awake < 2 || (self.halvings > 0 && self.upward);
                let halvings = match self.halvings.checked_sub(1) {
                    _ if !self.upward => (processors / awake.min(processors)).ilog2() + 1,
                    Some(fewer_halvings) => fewer_halvings,
                    None => return,
                };
                self.running_try = Some(Try { halvings_before: self.halvings, pace_before: pace });
                self.halvings = halvings.min(processors.ilog2());
            }
        }
        self.age = 0;
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    /// Runs for two seconds with `pace` steps a window for each number of workers, and 200 µs of real
    /// work in each `slow_every` windows. Returns the share of windows with `workers`, in percent.
    fn share(workers: u32, processors: u32, slow_every: u64, pace: impl Fn(u64) -> u64) -> u64 {
        let (mut governor, mut now, mut awake) = (Governor::default(), Reading::default(), processors);
        let windows = (1..=2000).filter(|window| {
            now = Reading {
                at: window * WINDOW,
                steps: now.steps + pace(awake.into()),
                real_work: window / slow_every * 200_000,
            };
            awake = governor.review(now, processors, awake, false);
            awake == workers
        });
        windows.count() as u64 / 20
    }

    #[test]
    fn independent_work_keeps_every_processor() {
        for processors in [1, 2, 6, 32] {
            assert!(share(processors, processors, u64::MAX, |workers| 50_000 * workers) >= 98);
        }
    }

    #[test]
    fn a_gain_within_the_noise_is_not_kept() {
        assert!(share(2, 2, u64::MAX, |workers| 31_000 - 1_000 * workers) >= 98);
    }

    #[test]
    fn cheap_work_that_contends_finds_its_best_number() {
        assert!(share(1, 2, u64::MAX, |workers| 30_000 / workers) >= 98);
        assert!(share(8, 32, u64::MAX, |workers| 1_000_000 * 8 / (workers + 64 / workers)) >= 95);
    }

    #[test]
    fn real_work_is_confined_only_for_a_rare_try() {
        assert_eq!(share(2, 2, u64::MAX, |workers| 3_000 / workers), 100);
        assert!(share(2, 2, 1, |workers| 30_000 / workers) >= 98);
        assert!(share(2, 2, 10, |workers| 30_000 / workers) >= 95);
    }
}
