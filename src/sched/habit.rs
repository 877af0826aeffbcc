//! What a task's last turns say about its next: will others wait long behind it?

use crate::base::clock::MICROSECOND;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// A wait that is worth waking another worker for. Waking one costs the waker about 5 µs and
/// takes about 40 µs (measured).
pub const WORTH_A_WAKE: u64 = 20 * MICROSECOND;

/// Turns for which one observation is remembered. Guessed.
const MEMORY: u8 = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    Quick,
    /// Takes long, but wakes others only as it ends, like a handler that replies.
    Slow,
    /// Keeps going long after it has woken another task.
    Lingering,
}

/// Counts down through `Lingering` and `Slow` to `Quick`. Only the running worker writes it.
#[derive(Default)]
pub struct Habit(AtomicU8);

impl Habit {
    #[inline(always)]
    pub fn pace(&self) -> Pace {
        match self.0.load(Relaxed) {
            0 => Pace::Quick,
            1..=MEMORY => Pace::Slow,
            _ => Pace::Lingering,
        }
    }

    pub fn observe(&self, turn: Pace) {
        let floor = match turn {
            Pace::Quick => 0,
            Pace::Slow => MEMORY,
            Pace::Lingering => 2 * MEMORY,
        };
        self.0.store(self.0.load(Relaxed).saturating_sub(1).max(floor), Relaxed);
    }

    pub fn forget(&self) {
        self.0.store(0, Relaxed);
    }
}
