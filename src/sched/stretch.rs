//! A run of messages that were charged their usual cost, which one clock reading then checks.

use super::account::Account;
use crate::base::clock::MICROSECOND;
use std::cell::Cell;

/// Messages in a stretch: the clock's cost is then 1%, and a stretch lasts a few microseconds.
const LENGTH: usize = 32;
/// One full stretch in this many has one task's usual cost measured again. Guessed.
const SAMPLE_EVERY: usize = 8;
/// A stretch may take twice what was charged and this much more: a few cache misses.
const TOLERANCE: u64 = MICROSECOND;

#[derive(Default)]
pub struct Stretch {
    len: Cell<usize>,
    charged: Cell<u64>,
    seed: Cell<u64>,
    accounts: [Cell<Option<&'static Account>>; LENGTH],
}

impl Stretch {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len.get() == 0
    }

    /// Charges one message. True if the stretch is now full.
    #[inline(always)]
    pub fn charge(&self, account: &'static Account) -> bool {
        let len = self.len.get();
        self.accounts[len % LENGTH].set(Some(account));
        self.len.set(len + 1);
        self.charged.set(self.charged.get() + account.charge_usual());
        len + 1 == LENGTH
    }

    /// `cpu` is what the stretch really took. `culprit` is the running task, if the watcher saw it
    /// stand still.
    pub fn close(&self, cpu: u64, culprit: Option<&Account>) {
        let (len, charged) = (self.len.take(), self.charged.take());
        if cpu > 2 * charged + TOLERANCE {
            culprit.inspect(|account| account.add(cpu - charged));
            let accounts = self.accounts.each_ref().map(Cell::get);
            for (index, account) in accounts[..len].iter().flatten().enumerate() {
                // Once for each task, however many of the messages were its own.
                if !accounts[..index].iter().flatten().any(|earlier| std::ptr::eq(*earlier, *account)) {
                    account.distrust(cpu - charged);
                }
            }
        } else if len == LENGTH {
            // Drawn at random, so that no rhythm in the messages is favoured.
            let mut dice = fastrand::Rng::with_seed(self.seed.get());
            self.accounts
                .get(dice.usize(..LENGTH * SAMPLE_EVERY))
                .and_then(Cell::get)
                .inspect(|account| account.sample());
            self.seed.set(dice.get_seed());
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::base::seeded;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 16, ..seeded() })]

        /// Two tasks take turns, on a made-up clock. One has a rare long message, which the watcher
        /// never sees.
        #[test]
        fn figures_stay_within_15_percent(
            usual in [20..240u64, 20..240u64],
            long in 300..900_000u64,
            rarity in 2..20_000u64,
        ) {
            let accounts: &[Account; 2] = Box::leak(Box::default());
            accounts.iter().for_each(Account::reset);
            let (stretch, mut lap, mut truth) = (Stretch::default(), 0, [0; 2]);
            let mut dice = long;
            for n in 0..800_000u64 {
                let task = (n % 2) as usize;
                dice = dice.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                let cost = if task == 1 && (n / 2 + 1) % rarity == 0 { long } else { usual[task] + (dice >> 61) };
                truth[task] += cost;
                if accounts[task].must_be_timed() {
                    stretch.close(std::mem::take(&mut lap), None);
                    accounts[task].charge_timed(cost, 0);
                } else {
                    lap += cost;
                    if stretch.charge(&accounts[task]) {
                        stretch.close(std::mem::take(&mut lap), None);
                    }
                }
            }
            for (account, truth) in accounts.iter().zip(truth) {
                prop_assert!(account.cpu().abs_diff(truth) * 100 <= truth * 15, "{} for {truth}", account.cpu());
            }
        }
    }
}
