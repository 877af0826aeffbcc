//! A run of messages that were charged their usual cost, which one clock reading then checks.

use super::account::Account;
use crate::base::clock::MICROSECOND;
use std::cell::Cell;

/// Messages in a stretch: the clock's cost is then 2%, and a stretch lasts a few microseconds.
const LONG: usize = 32;
/// The most tasks that should share a stretch. An interrupt casts doubt on each of them, and
/// interrupts take 0.9% of the time (measured), so over eleven would never be cleared.
const SHORT: usize = 8;
/// One message in this many has its task's usual cost measured again. Guessed.
pub const SAMPLE_EVERY: usize = 256;
/// A stretch may take twice what was charged and this much more: a few cache misses.
const TOLERANCE: u64 = MICROSECOND;

pub struct Stretch {
    len: Cell<usize>,
    /// `LONG`, or `SHORT` while many different tasks are running.
    length: Cell<usize>,
    charged: Cell<u64>,
    /// What being timed adds to a message, mostly the clock and a colder path. It moves a nanosecond
    /// at each close, toward the value at which stretches are charged what they take.
    discount: Cell<u8>,
    /// Messages to go before the next sample.
    until_sample: Cell<usize>,
    seed: Cell<u64>,
    accounts: [Cell<Option<&'static Account>>; LONG],
}

impl Stretch {
    pub fn new() -> Self {
        Self {
            len: Cell::new(0),
            length: Cell::new(SHORT),
            charged: Cell::new(0),
            discount: Cell::new(0),
            until_sample: Cell::new(0),
            seed: Cell::new(0),
            accounts: Default::default(),
        }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len.get()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The messages in a full stretch.
    #[inline(always)]
    pub fn length(&self) -> usize {
        self.length.get()
    }

    /// Charges one message. True if the stretch is now full.
    #[inline(always)]
    pub fn charge(&self, account: &'static Account) -> bool {
        let len = self.len.get();
        self.accounts[len % LONG].set(Some(account));
        self.len.set(len + 1);
        self.charged.set(self.charged.get() + account.charge_usual(self.discount.get()));
        len + 1 == self.length()
    }

    /// `cpu` is what the stretch really took. `culprit` is the running task, if the watcher saw it
    /// stand still.
    #[inline(always)]
    pub fn close(&self, cpu: u64, culprit: Option<&Account>) {
        let (len, charged) = (self.len.take(), self.charged.take());
        self.discount.set(self.discount.get().saturating_add_signed(if charged > cpu { 1 } else { -1 }));
        if cpu > 2 * charged + TOLERANCE {
            culprit.inspect(|account| account.add(cpu - charged));
            self.cast_doubt(len, cpu - charged);
        } else if let Some(left) = self.until_sample.get().checked_sub(len) {
            self.until_sample.set(left);
        } else {
            self.sample(len, charged);
        }
    }

    #[cold]
    fn cast_doubt(&self, len: usize, unexpected: u64) {
        let accounts = self.accounts.each_ref().map(Cell::get);
        let mut tasks = 0;
        for (index, account) in accounts[..len].iter().flatten().enumerate() {
            // Once for each task, however many of the messages were its own.
            if !accounts[..index].iter().flatten().any(|earlier| std::ptr::eq(*earlier, *account)) {
                account.distrust(unexpected);
                tasks += 1;
            }
        }
        if tasks > SHORT {
            self.length.set(SHORT);
        } else if len == SHORT && tasks * LONG <= SHORT * SHORT {
            self.length.set(LONG);
        }
    }

    /// The task and the gap are drawn at random, so that no rhythm in the messages is favoured.
    #[cold]
    fn sample(&self, len: usize, charged: u64) {
        // Of a full stretch, and a little more: a message takes its usual cost besides.
        let blind_spot = charged * (self.length() + 2) as u64 / len as u64 + TOLERANCE;
        let mut dice = fastrand::Rng::with_seed(self.seed.get());
        self.accounts[dice.usize(..len)].get().inspect(|account| account.sample(blind_spot));
        self.until_sample.set(dice.usize(..2 * SAMPLE_EVERY));
        self.seed.set(dice.get_seed());
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::base::seeded;
    use proptest::prelude::*;

    /// More than the cheapest message itself, as on a real processor.
    const TIMING: u64 = 30;

    /// Tasks take turns, on a made-up clock. The last has a long message among each `rarity`, which
    /// the watcher never sees. Returns the worst error, in percent.
    fn worst_error(usual: &[u64], long: u64, rarity: u64) -> u64 {
        let accounts: &[Account] = Box::leak(usual.iter().map(|_| Account::default()).collect());
        accounts.iter().for_each(Account::reset);
        let (stretch, mut lap, mut truth) = (Stretch::new(), 0, vec![0; usual.len()]);
        let mut dice = fastrand::Rng::with_seed(long);
        for round in 1..=400_000 {
            for (task, account) in accounts.iter().enumerate() {
                let is_long = task == usual.len() - 1 && round % rarity == 0;
                let cost = if is_long { long } else { usual[task] + dice.u64(..8) };
                truth[task] += cost;
                if account.must_be_timed() {
                    if !stretch.is_empty() {
                        stretch.close(std::mem::take(&mut lap), None);
                    }
                    truth[task] += TIMING;
                    account.charge_timed(cost + TIMING);
                } else {
                    lap += cost;
                    if stretch.charge(account) {
                        stretch.close(std::mem::take(&mut lap), None);
                    }
                }
            }
        }
        let errors =
            accounts.iter().zip(truth).map(|(account, truth)| account.cpu().abs_diff(truth) * 100 / truth);
        errors.max().unwrap()
    }

    #[test]
    fn messages_too_short_to_stand_out_in_a_stretch_are_billed() {
        for (long, rarity) in [(400, 8), (1_500, 16), (1_900, 100)] {
            assert!(worst_error(&[40, 40], long, rarity) < 15, "{long} ns in {rarity}");
            assert!(worst_error(&[40; 12], long, rarity) < 15, "{long} ns in {rarity}, among twelve");
        }
        assert!(worst_error(&[240, 20], 4_000, 50) < 15, "beside a task that widens the tolerance");
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 16, ..seeded() })]

        #[test]
        fn figures_stay_within_15_percent(
            usual in [20..240u64, 20..240u64],
            long in 300..900_000u64,
            rarity in 2..20_000u64,
        ) {
            prop_assert!(worst_error(&usual, long, rarity) < 15);
        }
    }
}
