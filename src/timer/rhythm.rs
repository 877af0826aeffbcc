//! Foresees the deadline of a periodic timer, which a service sets only once the last has fired.
//! With the alarm already set for it, that service's turn makes no system call.

pub struct Rhythm {
    last: u64,
    gap: u64,
}

impl Rhythm {
    pub const fn new() -> Self {
        Self { last: 0, gap: 0 }
    }

    /// Notes a deadline that has come. Returns the next, if the last two gaps were equal. A wrong
    /// guess costs one wake-up.
    pub fn next_after(&mut self, deadline: u64) -> Option<u64> {
        let gap = deadline.saturating_sub(std::mem::replace(&mut self.last, deadline));
        (std::mem::replace(&mut self.gap, gap) == gap && gap > 0).then(|| deadline.saturating_add(gap))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_steady_beat_is_foreseen() {
        let mut rhythm = Rhythm::new();
        let guesses = [7, 10, 13, 16, 20, 20, 20].map(|deadline| rhythm.next_after(deadline));
        assert_eq!(guesses, [None, None, Some(16), Some(19), None, None, None]);
    }
}
