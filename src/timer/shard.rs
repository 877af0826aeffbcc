//! Timers grouped by deadline. Deadlines fall on a grid, so there are few groups, and a
//! tree of them beats a wheel: nothing cascades, and a long wait costs no steps.

use crate::base::fifo::Chain;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timer {
    number: u64,
    pub handle: u32,
    pub session: i32,
}

pub struct TimerShard {
    /// A chain never copies as it grows, so no service pays for the timers of others.
    groups: BTreeMap<u64, Chain<Timer>>,
    last_number: u64,
}

impl TimerShard {
    pub const fn new() -> Self {
        Self { groups: BTreeMap::new(), last_number: 0 }
    }

    /// `number_from` is given the least number that the timer may have, and chooses one.
    #[inline(always)]
    pub fn add(&mut self, deadline: u64, handle: u32, session: i32, number_from: impl FnOnce(u64) -> u64) {
        self.last_number = number_from(self.last_number + 1);
        let timer = Timer { number: self.last_number, handle, session };
        self.groups.entry(deadline).or_default().push(timer);
    }

    /// Moves what is due at `now` into `due`, and returns the earliest deadline that is left.
    pub fn move_due(&mut self, now: u64, due: &mut Due) -> Option<u64> {
        loop {
            let group = self.groups.first_entry()?;
            if *group.key() > now {
                return Some(*group.key());
            }
            let (deadline, timers) = group.remove_entry();
            due.0.entry(deadline).or_default().push(timers);
        }
    }
}

/// For each deadline, one group from each shard.
#[derive(Default)]
pub struct Due(BTreeMap<u64, Vec<Chain<Timer>>>);

impl Due {
    /// In order of deadline, and then of number.
    pub fn into_order(self) -> impl Iterator<Item = (u64, Vec<Timer>)> {
        self.0.into_iter().map(|(deadline, mut groups)| {
            let mut timers = Vec::with_capacity(groups.iter().map(Chain::len).sum());
            groups.iter_mut().for_each(|group| timers.extend(std::iter::from_fn(|| group.pop())));
            if groups.len() > 1 {
                // Each group is in order, and this sort merges such runs.
                timers.sort_by_key(|timer| timer.number);
            }
            (deadline, timers)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::seeded;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(seeded())]

        /// One service moves between three shards. The clock starts just short of 2^32 centiseconds,
        /// where a 32-bit tick would wrap.
        #[test]
        fn shards_fire_like_one_sorted_list(steps in prop::collection::vec((0..4usize, 1..9u64), 0..200)) {
            let tick = crate::base::clock::CENTISECOND;
            let mut now = (u64::from(u32::MAX) - 20) * tick;
            let mut shards = [TimerShard::new(), TimerShard::new(), TimerShard::new()];
            let service = crate::service::Context::default();
            let mut model = Vec::new();
            for (session, (shard, ticks)) in (0..).zip(steps) {
                if let Some(shard) = shards.get_mut(shard) {
                    shard.add(now + ticks * tick, 1, session, |least| service.number_timer(least));
                    model.push((now + ticks * tick, session));
                    continue;
                }
                now += ticks / 2 * tick;
                let mut due = Due::default();
                let earliest = shards.iter_mut().filter_map(|shard| shard.move_due(now, &mut due)).min();
                model.sort_by_key(|entry| entry.0);
                let expected: Vec<_> = model.extract_if(.., |entry| entry.0 <= now).collect();
                let sessions = |(deadline, timers): (u64, Vec<Timer>)| timers.into_iter().map(move |timer| (deadline, timer.session));
                prop_assert_eq!(due.into_order().flat_map(sessions).collect::<Vec<_>>(), expected);
                prop_assert_eq!(earliest, model.first().map(|entry| entry.0));
            }
        }
    }
}
