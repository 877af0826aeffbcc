//! One task's processor time, and whether its next message has to be timed.
//!
//! Even the cheap clock costs a third of the cheapest message. So a task whose messages have all
//! been tiny is charged its usual cost, and the clock only checks a *stretch* of such messages.
//! Whatever is not tiny, timed alone or found in a stretch, casts *doubt* on the task, which fades
//! as it runs. While such time is over a tenth of the task's own, the task is in *debt*, and each
//! message is timed. A message too short to stand out in a stretch is caught by sampling, and then
//! casts doubt for all that it stands for. What can go unbilled is therefore about a tenth of the
//! figure, plus a millisecond or so. Interrupts look the same, and stay below the tenth.

use super::stretch::SAMPLE_EVERY;
use crate::base::clock::{MICROSECOND, MILLISECOND};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

/// Messages shorter than this are tiny: timing one would add over 4% to it.
const TINY: u64 = u8::MAX as u64;
const DOUBT_FACTOR: u64 = 10;
/// Room for the doubt of a few interrupts in a row, which take 4 to 30 µs each (measured).
const DOUBT_ALLOWED: u64 = MILLISECOND;
/// A new task is timed for a few dozen tiny messages, which is what its usual cost takes to settle.
const FIRST_DEBT: u64 = MICROSECOND;
/// For a task whose figure is being read, so that the difference of two readings is exact.
const WATCHED_DEBT: u64 = 10 * MILLISECOND;

/// Written by the worker that runs the task, except that any may add debt. Losing such a race only
/// times a few messages more or fewer.
#[derive(Default)]
#[repr(C)]
pub struct Account {
    cpu: AtomicU64,
    debt: AtomicU32,
    /// A running mean of the tiny messages that were timed.
    usual: AtomicU8,
    /// If the debt is only for one sample, the longest message that its stretch could have missed.
    blind_spot: AtomicU16,
    /// What `cpu` must reach for all doubt to have faded. Last, because tiny messages never need it.
    cleared_at: AtomicU64,
}

impl Account {
    pub fn reset(&self) {
        self.cpu.store(0, Relaxed);
        self.cleared_at.store(0, Relaxed);
        self.debt.store(FIRST_DEBT as u32, Relaxed);
        self.blind_spot.store(0, Relaxed);
    }

    /// In nanoseconds.
    pub fn cpu(&self) -> u64 {
        self.cpu.load(Relaxed)
    }

    #[inline(always)]
    pub fn must_be_timed(&self) -> bool {
        self.debt.load(Relaxed) > 0
    }

    pub fn watch(&self) {
        self.raise_debt(WATCHED_DEBT);
    }

    #[inline(always)]
    pub fn add(&self, cpu: u64) {
        self.cpu.store(self.cpu() + cpu, Relaxed);
    }

    #[inline(always)]
    fn raise_debt(&self, least: u64) {
        let least = u32::try_from(least).unwrap_or(u32::MAX);
        self.debt.store(self.debt.load(Relaxed).max(least), Relaxed);
    }

    #[inline(always)]
    pub(super) fn charge_timed(&self, cpu: u64) {
        self.add(cpu);
        let blind_spot = self.blind_spot.load(Relaxed).into();
        self.blind_spot.store(0, Relaxed);
        if cpu > TINY {
            return self.distrust(if cpu <= blind_spot { cpu * SAMPLE_EVERY as u64 } else { cpu });
        }
        self.debt.store(self.debt.load(Relaxed).saturating_sub(cpu.max(1) as u32), Relaxed);
        let usual = 3 * u64::from(self.usual.load(Relaxed)) + cpu;
        // Rounding by the total's last bits is unbiased, where truncating would sink the mean.
        self.usual.store(((usual + self.cpu() % 4) / 4) as u8, Relaxed);
    }

    /// `discount` is what being timed adds to a message. Returns what was charged.
    #[inline(always)]
    pub(super) fn charge_usual(&self, discount: u8) -> u64 {
        let usual = self.usual.load(Relaxed).saturating_sub(discount).into();
        self.add(usual);
        usual
    }

    #[inline(always)]
    pub(super) fn distrust(&self, unexpected: u64) {
        let doubt = self.cleared_at.load(Relaxed).saturating_sub(self.cpu());
        let doubt = doubt.saturating_add(unexpected.saturating_mul(DOUBT_FACTOR)).min(u32::MAX.into());
        self.cleared_at.store(self.cpu() + doubt, Relaxed);
        self.raise_debt(doubt.saturating_sub(DOUBT_ALLOWED));
    }

    /// Has the next message timed, to keep the usual cost up to date.
    pub(super) fn sample(&self, blind_spot: u64) {
        self.blind_spot.store(blind_spot.try_into().unwrap_or(u16::MAX), Relaxed);
        self.raise_debt(1);
    }
}
