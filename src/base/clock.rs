//! The clocks, all in nanoseconds unless named otherwise.

use super::machine::cycles;
use super::steady::Steady;
use rustix::time::{ClockId, clock_gettime};
use std::cell::Cell;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub const MICROSECOND: u64 = 1_000;
pub const MILLISECOND: u64 = 1_000_000;
pub const CENTISECOND: u64 = 10_000_000;
pub const SECOND: u64 = 1_000_000_000;

#[inline]
fn read(clock: ClockId) -> u64 {
    let time = clock_gettime(clock);
    // libfaketime can make a clock negative.
    (time.tv_sec * SECOND as i64 + time.tv_nsec) as u64
}

#[inline]
fn monotonic() -> u64 {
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

/// The centiseconds that FASTFORWARD has added to the clock.
static SKIPPED: AtomicU64 = AtomicU64::new(0);

#[cfg(not(loom))]
static STEADY: crossbeam_utils::CachePadded<Steady<{ CENTISECOND as i64 }>> =
    crossbeam_utils::CachePadded::new(Steady::new());
#[cfg(loom)]
loom::lazy_static!(static ref STEADY: Steady<{ CENTISECOND as i64 }> = Steady::new(););

/// Monotonic time since [`start_time`]. If the system's clock steps back, it goes on from where it
/// was. It may repeat a part of a centisecond then, so subtract with saturation.
#[inline]
pub fn real_uptime() -> u64 {
    let start = &*START;
    STEADY.read(|| monotonic().wrapping_sub(start.monotonic).wrapping_add(start.wall_fraction) as i64) as u64
}

/// How far the system's clock has stepped back in all.
pub fn stepped_back() -> u64 {
    STEADY.stepped_back() as u64
}

pub fn skipped() -> u64 {
    SKIPPED.load(Relaxed) * CENTISECOND
}

/// The time that services and timers go by.
#[inline]
pub fn uptime() -> u64 {
    real_uptime() + skipped()
}

/// Moves [`uptime`] ahead, unless that would make more than `most` centiseconds in all.
pub fn skip(centiseconds: u64, most: u64) -> bool {
    SKIPPED
        .fetch_update(Relaxed, Relaxed, |total| {
            total.checked_add(centiseconds).filter(|&total| total <= most)
        })
        .is_ok()
}

/// What `skynet_now` reports: [`uptime`] in centiseconds.
#[inline]
pub fn now() -> u64 {
    now_at(CheapClock::get().now())
}

/// The same, for a caller that has just read the cheap clock.
#[inline]
pub fn now_at(cheap: u64) -> u64 {
    real_tick(cheap) + SKIPPED.load(Relaxed)
}

/// A reading of the monotonic clock, and for how long the cheap clock can vouch for it.
#[derive(Clone, Copy)]
struct Tick {
    centiseconds: u64,
    read_at: u64,
    good_for: u64,
}

thread_local! {
    static TICK: Cell<Tick> = const { Cell::new(Tick { centiseconds: 0, read_at: 0, good_for: 0 }) };
}

/// Always what the monotonic clock would say, at a third of the cost.
#[inline]
fn real_tick(cheap: u64) -> u64 {
    let known = TICK.get();
    if cheap.wrapping_sub(known.read_at) < known.good_for { known.centiseconds } else { read_tick(cheap) }
}

#[cold]
fn read_tick(read_at: u64) -> u64 {
    /// A counter that jumps, as between processors that are out of step, rarely lands within this.
    const LONGEST: u64 = 200 * MICROSECOND;
    /// The counter may be read out of order, by far less than this.
    const MARGIN: u64 = 10 * MICROSECOND;
    let uptime = real_uptime();
    // Half of what is left, because the kernel may speed its clock up by a tenth.
    let good_for = ((CENTISECOND - uptime % CENTISECOND) / 2).saturating_sub(MARGIN).min(LONGEST);
    TICK.set(Tick { centiseconds: uptime / CENTISECOND, read_at, good_for });
    uptime / CENTISECOND
}

/// The cycle counter, scaled to nanoseconds. Good for spans on one thread; between threads it is
/// only a hint, because not every machine keeps its counters in step.
#[derive(Clone, Copy)]
pub struct CheapClock {
    /// Nanoseconds a cycle, with 32 bits of fraction.
    scale: u64,
}

impl CheapClock {
    #[inline]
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
        Self { scale: ((u128::from(time - first_time) << 32) / u128::from(counted)) as u64 }
    }

    #[inline(always)]
    pub fn now(self) -> u64 {
        ((u128::from(cycles()) * u128::from(self.scale)) >> 32) as u64
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn the_remembered_tick_is_never_behind_the_clock_nor_ahead_of_it() {
        let end = real_uptime() + 5 * CENTISECOND;
        let mut after = 0;
        while after < end {
            let (before, tick) = (real_uptime(), real_tick(CheapClock::get().now()));
            after = real_uptime();
            assert!((before / CENTISECOND..=after / CENTISECOND).contains(&tick));
        }
    }
}
