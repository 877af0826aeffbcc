//! The clocks, all in nanoseconds unless named otherwise.

use super::machine::cycles;
use rustix::time::{ClockId, clock_gettime};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub const MICROSECOND: u64 = 1_000;
pub const MILLISECOND: u64 = 1_000_000;
pub const CENTISECOND: u64 = 10_000_000;
pub const SECOND: u64 = 1_000_000_000;

#[inline]
fn read(clock: ClockId) -> u64 {
    let time = clock_gettime(clock);
    time.tv_sec as u64 * SECOND + time.tv_nsec as u64
}

#[inline]
pub fn monotonic() -> u64 {
    read(ClockId::Monotonic)
}

/// Processor time used by this thread. A real system call.
pub fn thread_cpu() -> u64 {
    read(ClockId::ThreadCPUTime)
}

/// The whole second of wall time in which the node started, read once.
struct Start {
    unix_seconds: u32,
    wall_fraction: u64,
    monotonic: u64,
}

static START: LazyLock<Start> = LazyLock::new(|| {
    let wall = read(ClockId::Realtime);
    Start { unix_seconds: (wall / SECOND) as u32, wall_fraction: wall % SECOND, monotonic: monotonic() }
});

pub fn start_time() -> u32 {
    START.unix_seconds
}

/// What FASTFORWARD has added to the clock.
static SKIPPED: AtomicU64 = AtomicU64::new(0);

/// Monotonic time since [`start_time`].
#[inline]
pub fn real_uptime() -> u64 {
    let start = &*START;
    monotonic() - start.monotonic + start.wall_fraction
}

pub fn skipped() -> u64 {
    SKIPPED.load(Relaxed)
}

/// The time that services and timers go by.
#[inline]
pub fn uptime() -> u64 {
    real_uptime() + skipped()
}

/// Moves [`uptime`] ahead, unless that would make more than `most` in all.
pub fn skip(span: u64, most: u64) -> bool {
    SKIPPED
        .fetch_update(Relaxed, Relaxed, |total| total.checked_add(span).filter(|&total| total <= most))
        .is_ok()
}

/// What `skynet_now` reports: [`uptime`] in centiseconds.
#[inline]
pub fn now() -> u64 {
    uptime() / CENTISECOND
}

/// The cycle counter, scaled to nanoseconds. Good for spans on one thread; between threads it is
/// only a hint, because not every machine keeps its counters in step.
#[derive(Clone, Copy)]
pub struct CheapClock {
    /// Nanoseconds a cycle, with 32 bits of fraction.
    scale: u64,
    cost: u64,
}

impl CheapClock {
    pub fn get() -> Self {
        static CALIBRATED: LazyLock<CheapClock> = LazyLock::new(CheapClock::calibrate);
        *CALIBRATED
    }

    fn calibrate() -> Self {
        /// Each end is good to about 50 ns, so this span gives the rate to 0.02%.
        const SPAN: std::time::Duration = std::time::Duration::from_micros(500);
        // The tightest of a few readings is one that was not preempted.
        let reading = || {
            let attempts = (0..5).map(|_| (cycles(), monotonic(), cycles()));
            let tightest = attempts.min_by_key(|(before, _, after)| after.wrapping_sub(*before));
            tightest.map_or((0, 0), |(count, time, _)| (count, time))
        };
        let (first_count, first_time) = reading();
        std::thread::sleep(SPAN);
        let (count, time) = reading();
        let counted = count.wrapping_sub(first_count).max(1);
        let clock =
            Self { scale: ((u128::from(time - first_time) << 32) / u128::from(counted)) as u64, cost: 0 };
        let sixteen_readings = |_| {
            let start = clock.now();
            (0..16).fold(start, |_, _| clock.now()).wrapping_sub(start)
        };
        Self { cost: (0..5).map(sixteen_readings).min().unwrap_or(0) / 16, ..clock }
    }

    /// How long a reading takes.
    #[inline(always)]
    pub fn cost(self) -> u64 {
        self.cost
    }

    #[inline(always)]
    pub fn now(self) -> u64 {
        ((u128::from(cycles()) * u128::from(self.scale)) >> 32) as u64
    }
}
