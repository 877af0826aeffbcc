//! Which of 64 granules are in use, in one word.
//!
//! A block has at least two granules, and the bits of all but its last are set. So the word gives
//! each block's size as well, and free neighbours join without any work.

/// Also the alignment of every block.
pub const GRANULE: usize = 16;
const GRANULES: u32 = u64::BITS;
/// jemalloc aligns a block of this size to it. With 4 KiB a server took 7% more memory (measured).
pub const PAGE: usize = GRANULE * GRANULES as usize;
pub const SMALLEST: u32 = 2;
/// jemalloc's larger size classes are whole cache lines, and would leave more of a word unused.
pub const LARGEST: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bitmap(pub u64);

impl Bitmap {
    #[inline(always)]
    fn free(self) -> u64 {
        !(self.0 | self.0 << 1)
    }

    pub fn free_granules(self) -> u32 {
        self.free().count_ones()
    }

    /// The first place with room for `granules`, which are at most `LARGEST`.
    #[inline(always)]
    pub fn first_fit(self, granules: u32) -> Option<u32> {
        // A bit of `runs` says that `found` granules are free from there on.
        let (mut runs, mut found) = (self.free(), 1);
        let mut extend = || {
            let step = found.min(granules - found);
            runs &= runs >> step;
            found += step;
        };
        // Blocks come in no order of size, so a loop's exit would be mispredicted.
        (0..LARGEST.ilog2()).for_each(|_| extend());
        std::num::NonZero::new(runs).map(|starts| starts.trailing_zeros())
    }

    /// The most granules that one block could have.
    pub fn largest_fit(self) -> u32 {
        let runs = std::iter::successors(Some(self.free()), |runs| Some(runs & runs >> 1));
        runs.take_while(|&runs| runs != 0).take(LARGEST as usize).count() as u32
    }

    /// Adds a block, or takes one away.
    #[inline(always)]
    pub const fn toggle(self, place: u32, granules: u32) -> Self {
        Self(self.0 ^ ((1 << (granules - 1)) - 1) << place)
    }

    /// Less than `SMALLEST` if the place is free.
    #[inline(always)]
    pub fn granules_at(self, place: u32) -> u32 {
        (self.0 >> place).trailing_ones() + 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::seeded;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn it_acts_like_a_list_of_blocks(steps in prop::collection::vec((0..3u8, SMALLEST..=LARGEST), 0..200)) {
            let (mut bitmap, mut blocks) = (Bitmap(0), Vec::<(u32, u32)>::new());
            for (step, granules) in steps {
                let fit = |granules: u32| (0..=GRANULES - granules).find(|&place| {
                    blocks.iter().all(|&(at, len)| place + granules <= at || at + len <= place)
                });
                prop_assert_eq!(bitmap.first_fit(granules), fit(granules));
                prop_assert_eq!(bitmap.largest_fit(), (1..=LARGEST).rfind(|&n| fit(n).is_some()).unwrap_or(0));
                if step == 0 && !blocks.is_empty() {
                    let (place, granules) = blocks.swap_remove(granules as usize % blocks.len());
                    prop_assert_eq!(bitmap.granules_at(place), granules);
                    bitmap = bitmap.toggle(place, granules);
                } else if let Some(place) = fit(granules) {
                    blocks.push((place, granules));
                    bitmap = bitmap.toggle(place, granules);
                }
            }
        }
    }
}
