//! Timers grouped by deadline. Deadlines fall on a grid, so there are few groups, and a
//! tree of them beats a wheel: nothing cascades, and a long wait costs no steps.

use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timer {
    pub created: u64,
    pub handle: u32,
    pub session: i32,
}

pub struct Agenda(BTreeMap<u64, Vec<Timer>>);

impl Agenda {
    pub const fn new() -> Self {
        Self(BTreeMap::new())
    }

    #[inline]
    pub fn add(&mut self, deadline: u64, timer: Timer) {
        self.0.entry(deadline).or_default().push(timer);
    }

    /// Moves what is due at `now` into `due`, and returns the earliest deadline that is left.
    pub fn move_due(&mut self, now: u64, due: &mut Self) -> Option<u64> {
        loop {
            let group = self.0.first_entry()?;
            if *group.key() > now {
                return Some(*group.key());
            }
            let (deadline, mut timers) = group.remove_entry();
            due.0.entry(deadline).and_modify(|others| others.append(&mut timers)).or_insert(timers);
        }
    }

    /// In deadline and then creation order.
    pub fn into_order(self) -> impl Iterator<Item = (u64, Timer)> {
        self.0.into_iter().flat_map(|(deadline, mut timers)| {
            // A group is one sorted run from each shard, and this sort merges runs.
            timers.sort_by_key(|timer| timer.created);
            timers.into_iter().map(move |timer| (deadline, timer))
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

        /// The clock starts just short of 2^32 centiseconds, where a 32-bit tick would wrap.
        #[test]
        fn shards_fire_like_one_sorted_list(steps in prop::collection::vec((0..4usize, 1..9u64), 0..200)) {
            let tick = crate::base::clock::CENTISECOND;
            let mut now = (u64::from(u32::MAX) - 20) * tick;
            let mut shards = [Agenda::new(), Agenda::new(), Agenda::new()];
            let mut model = Vec::new();
            for (created, (shard, ticks)) in (0..).zip(steps) {
                if let Some(shard) = shards.get_mut(shard) {
                    let timer = Timer { created, handle: 1, session: created as i32 };
                    shard.add(now + ticks * tick, timer);
                    model.push((now + ticks * tick, timer));
                    continue;
                }
                now += ticks / 2 * tick;
                let mut due = Agenda::new();
                let earliest = shards.iter_mut().filter_map(|shard| shard.move_due(now, &mut due)).min();
                model.sort_by_key(|entry| entry.0);
                let expected: Vec<_> = model.extract_if(.., |entry| entry.0 <= now).collect();
                prop_assert_eq!(due.into_order().collect::<Vec<_>>(), expected);
                prop_assert_eq!(earliest, model.first().map(|entry| entry.0));
            }
        }
    }
}
