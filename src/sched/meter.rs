//! Processor time for each message, without a system call for each.
//!
//! A short lap is all processor time, so the cheap clock will do. A long one may have slept or
//! been preempted, so it is settled: it gets what the thread's CPU clock has gained since the last
//! settlement, less the short laps in between.

use crate::base::clock::{self, CheapClock, MICROSECOND, MILLISECOND};
use crate::base::os;
use std::cell::Cell;

/// A settlement costs 0.3 to 1 µs (measured), a few percent of this. A sleep or a preemption takes longer.
const LONG_LAP: u64 = 25 * MICROSECOND;
/// Short laps also hold interrupts. Settling this often keeps that error off a long lap. Guessed.
const MOST_UNSETTLED: u64 = MILLISECOND;
/// With an exact CPU clock a lap gains no more than its length and a system call. Beyond this the
/// clock goes in ticks, as gVisor's does every 10 ms.
const TICKING: u64 = 100 * MICROSECOND;
/// A callback that has computed for this long holds its worker up, like one that blocks. Guessed.
pub const LONG_COMPUTATION: u64 = MILLISECOND;

/// The cheap clock, for a thread that has no meter.
pub fn now() -> u64 {
    CheapClock::get().now()
}

pub struct Meter {
    clock: CheapClock,
    lap_start: Cell<u64>,
    settled_at: Cell<u64>,
    settled_cpu: Cell<u64>,
    times_blocked: Cell<i64>,
    /// The starts of the last lap that slept, and of the last that computed for long.
    slept_at: Cell<u64>,
    computed_at: Cell<u64>,
}

impl Meter {
    pub fn new() -> Self {
        let clock = CheapClock::get();
        let now = clock.now();
        Self {
            clock,
            lap_start: Cell::new(now),
            settled_at: Cell::new(now),
            settled_cpu: Cell::new(clock::thread_cpu()),
            times_blocked: Cell::new(0),
            slept_at: Cell::new(0),
            computed_at: Cell::new(0),
        }
    }

    /// Reads the cheap clock.
    #[inline(always)]
    pub fn now(&self) -> u64 {
        self.clock.now()
    }

    /// When the last lap ended, which between messages is as good as the time now.
    #[inline(always)]
    pub fn lap_start(&self) -> u64 {
        self.lap_start.get()
    }

    /// Ends a lap and returns its processor time.
    #[inline(always)]
    pub fn lap(&self) -> u64 {
        let now = self.now();
        let start = self.lap_start.replace(now);
        // A counter that steps back gives a huge lap, which is settled like any long one.
        let wall = now.wrapping_sub(start);
        if wall < LONG_LAP && now.wrapping_sub(self.settled_at.get()) < MOST_UNSETTLED {
            return wall;
        }
        self.settle(start, wall)
    }

    #[cold]
    fn settle(&self, start: u64, wall: u64) -> u64 {
        let cpu = clock::thread_cpu();
        let spent = self.spent(start, wall, cpu);
        self.settled_cpu.set(cpu);
        // Being preempted looks the same on the clocks.
        let slept = || {
            let times = os::times_blocked();
            self.times_blocked.replace(times) != times
        };
        if spent >= LONG_COMPUTATION {
            self.computed_at.set(start);
        } else if wall.saturating_sub(spent) >= LONG_LAP && slept() {
            self.slept_at.set(start);
        }
        // The system call is nobody's time, and the kernel likes to preempt on its way out.
        self.lap_start.set(self.now());
        self.settled_at.set(self.lap_start.get());
        spent
    }

    fn spent(&self, start: u64, wall: u64, cpu: u64) -> u64 {
        if wall < LONG_LAP {
            return wall;
        }
        let short_laps = start.wrapping_sub(self.settled_at.get());
        let (gained, elapsed) = (cpu.saturating_sub(self.settled_cpu.get()), short_laps.saturating_add(wall));
        if gained > elapsed.saturating_add(TICKING) {
            // A tick stands for all the laps that saw none. This lap gets its share.
            return (u128::from(gained) * u128::from(wall) / u128::from(elapsed)) as u64;
        }
        gained.saturating_sub(short_laps).min(wall)
    }

    #[inline(always)]
    fn is_since(&self, lap: u64, time: u64) -> bool {
        lap.wrapping_sub(time) < self.lap_start().wrapping_sub(time)
    }

    #[inline(always)]
    pub fn has_slept_since(&self, time: u64) -> bool {
        self.is_since(self.slept_at.get(), time)
    }

    /// Slept, or computed for long.
    pub fn has_blocked_since(&self, time: u64) -> bool {
        self.has_slept_since(time) || self.is_since(self.computed_at.get(), time)
    }

    /// Processor time of the lap so far.
    pub fn lap_so_far(&self) -> u64 {
        let start = self.lap_start.get();
        self.spent(start, self.now().wrapping_sub(start), clock::thread_cpu())
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use std::time::Duration;

    #[test]
    fn laps_count_computing_and_not_sleeping() {
        let meter = Meter::new();
        std::thread::sleep(Duration::from_millis(50));
        assert!(meter.lap() < 10 * MILLISECOND);
        let until = clock::thread_cpu() + 40 * MILLISECOND;
        while clock::thread_cpu() < until {}
        assert!((36 * MILLISECOND..60 * MILLISECOND).contains(&meter.lap()));
    }
}
