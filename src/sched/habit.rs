//! What a task's last turns say about its next: will others wait long behind it?

use crate::base::clock::MICROSECOND;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// A wait that is worth waking another worker for. Waking one costs the waker about 5 µs and
/// takes about 40 µs (measured).
pub const WORTH_A_WAKE: u64 = 20 * MICROSECOND;

/// Turns for which an observation is remembered. Guessed.
const MEMORY: u8 = 8;

/// What one turn showed.
pub struct Observation {
    /// Zero if it was too short to matter.
    pub took: u64,
    /// It kept going long after it had woken another task.
    pub lingered: bool,
    /// It slept, or computed for long.
    pub blocked: bool,
}

/// All zeros for a task that nobody waits long behind.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Forecast(u32);

impl Forecast {
    #[inline(always)]
    pub fn is_quick(self) -> bool {
        self.0 == 0
    }

    /// The longest of its recent turns, up to 255 µs.
    pub fn length(self) -> u64 {
        u64::from(self.0.to_le_bytes()[0]) * MICROSECOND
    }

    pub fn lingers(self) -> bool {
        self.0.to_le_bytes()[1] > 0
    }

    /// It takes two turns that block, since a contended lock may make one.
    pub fn blocks(self) -> bool {
        self.0.to_le_bytes()[2] > MEMORY
    }

    fn after(self, turn: Observation) -> Self {
        let [_, lingers, blocks, _] = self.0.to_le_bytes();
        let length = turn.took.max(self.length() / 4 * 3);
        let length = if length < WORTH_A_WAKE { 0 } else { (length / MICROSECOND).min(255) as u8 };
        let lingers = if turn.lingered { MEMORY } else { lingers.saturating_sub(1) };
        let blocks = if turn.blocked { (blocks + MEMORY).min(2 * MEMORY) } else { blocks.saturating_sub(1) };
        Self(u32::from_le_bytes([length, lingers, blocks, 0]))
    }
}

/// Written after each turn, when the next may have begun. Losing that race only spoils a hint.
#[derive(Default)]
pub struct Habit(AtomicU32);

impl Habit {
    #[inline(always)]
    pub fn forecast(&self) -> Forecast {
        Forecast(self.0.load(Relaxed))
    }

    pub fn observe(&self, turn: Observation) {
        self.0.store(self.forecast().after(turn).0, Relaxed);
    }

    pub fn forget(&self) {
        self.0.store(0, Relaxed);
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn one_block_is_no_habit_and_two_are_until_they_fade() {
        let habit = Habit::default();
        let blocks_after = |blocked| {
            habit.observe(Observation { took: u64::from(blocked) << 30, lingered: blocked, blocked });
            habit.forecast().blocks()
        };
        assert_eq!([true, false, true, true].map(blocks_after), [false, false, true, true]);
        assert_eq!((0..2 * MEMORY).filter(|_| blocks_after(false)).count(), usize::from(MEMORY) - 1);
        assert!(habit.forecast().is_quick());
    }
}
