//! How many bytes each service holds.
//!
//! Protocol: a service's figure is its entry in a shared shard plus its entries in every thread's
//! [`Tally`]. A thread counts in its own tally with plain stores. Only when another service needs
//! the entry, and it is not zero, does the thread move it to the shard, under the shard's lock.
//! A reader holds that lock while it adds up, so it sees each amount once. A message that is made
//! and freed on one thread leaves a zero behind, and so never writes shared memory.

use super::spares::Spares;
use crate::base::spin::SpinLock;
use crossbeam_utils::CachePadded;
use foldhash::fast::FixedState;
use std::collections::{BTreeMap, HashMap, hash_map::Entry};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicU32};

/// Entries in a tally. Services that meet in one take a shard's lock, which adds half to a message
/// (measured), so there is one for each of a large node's. Pages that are never used cost nothing.
const ENTRIES: usize = 8192;
/// Guessed: twice the workers of a large machine. Divides `ENTRIES`, so an entry has one shard.
const SHARDS: usize = 64;

type Shard = HashMap<u32, isize, FixedState>;

static BYTES: [CachePadded<SpinLock<Shard>>; SHARDS] =
    [const { CachePadded::new(SpinLock::new(Shard::with_hasher(FixedState::with_seed(0)))) }; SHARDS];
/// Blocks counted by threads that had no tally.
static LOOSE_BLOCKS: AtomicIsize = AtomicIsize::new(0);
static TALLIES: SpinLock<Tallies> = SpinLock::new(Tallies { all: Vec::new(), spare: Vec::new() });
static STOPPED: AtomicBool = AtomicBool::new(false);

struct Tallies {
    all: Vec<&'static Tally>,
    /// Left by threads that ended. Their amounts still count.
    spare: Vec<&'static Tally>,
}

/// All zeros is an empty one.
#[repr(C, align(64))]
pub struct Tally {
    blocks: AtomicIsize,
    pub(super) spares: Spares,
    entries: [Amount; ENTRIES],
}

#[repr(align(16))]
pub struct Amount {
    owner: AtomicU32,
    bytes: AtomicIsize,
}

/// All but `blocks` is for the tally's own thread.
impl Tally {
    pub fn blocks(&self) -> isize {
        self.blocks.load(Relaxed)
    }

    /// The owner's entry, unless it holds another's amount.
    #[inline(always)]
    pub fn ready_for(&self, owner: u32) -> Option<&Amount> {
        let amount = &self.entries[owner as usize % ENTRIES];
        if amount.owner.load(Relaxed) != owner {
            if amount.bytes.load(Relaxed) != 0 {
                return None;
            }
            amount.owner.store(owner, Release);
        }
        Some(amount)
    }

    #[inline(never)]
    fn settle_for(&self, owner: u32) -> &Amount {
        let amount = &self.entries[owner as usize % ENTRIES];
        add_shared(amount.owner.load(Relaxed), || {
            let bytes = amount.bytes.load(Relaxed);
            amount.bytes.store(0, Relaxed);
            bytes
        });
        amount.owner.store(owner, Release);
        amount
    }

    #[inline(always)]
    pub fn count(&self, amount: &Amount, bytes: isize, blocks: isize) {
        self.blocks.store(self.blocks() + blocks, Relaxed);
        amount.bytes.store(amount.bytes.load(Relaxed) + bytes, Release);
    }
}

impl Amount {
    fn read(&self) -> (u32, isize) {
        loop {
            let (owner, bytes) = (self.owner.load(Acquire), self.bytes.load(Acquire));
            if self.owner.load(Relaxed) == owner {
                return (owner, bytes);
            }
        }
    }
}

/// `bytes` runs under the shard's lock.
fn add_shared(owner: u32, bytes: impl FnOnce() -> isize) {
    if STOPPED.load(Relaxed) {
        return;
    }
    let mut shard = BYTES[owner as usize % SHARDS].lock();
    match shard.entry(owner) {
        Entry::Vacant(entry) => drop(entry.insert(bytes())),
        Entry::Occupied(mut entry) => {
            *entry.get_mut() += bytes();
            if *entry.get() == 0 {
                entry.remove();
            }
        }
    }
}

/// `tally` must be the calling thread's own.
#[inline(always)]
pub fn record(tally: Option<&Tally>, owner: u32, bytes: isize, blocks: isize) {
    match tally {
        Some(tally) => {
            let amount = tally.ready_for(owner).unwrap_or_else(|| tally.settle_for(owner));
            tally.count(amount, bytes, blocks);
        }
        None => record_loose(owner, bytes, blocks),
    }
}

#[cold]
fn record_loose(owner: u32, bytes: isize, blocks: isize) {
    LOOSE_BLOCKS.fetch_add(blocks, Relaxed);
    add_shared(owner, || bytes);
}

/// A tally for a new thread. `new` makes an empty one.
pub fn borrow(new: fn() -> &'static Tally) -> &'static Tally {
    if STOPPED.load(Relaxed) {
        return new();
    }
    let mut tallies = TALLIES.lock();
    tallies.spare.pop().unwrap_or_else(|| {
        let tally = new();
        tallies.all.push(tally);
        tally
    })
}

pub fn give_back(tally: &'static Tally) {
    if !STOPPED.load(Relaxed) {
        TALLIES.lock().spare.push(tally);
    }
}

/// For the child of a `fork`, where a thread that no longer exists may hold one of the locks.
pub extern "C" fn stop_recording() {
    STOPPED.store(true, Relaxed);
}

/// For a child that is known to have been forked from a single thread.
pub fn resume_recording() {
    STOPPED.store(false, Relaxed);
}

fn all_tallies() -> Vec<&'static Tally> {
    TALLIES.lock().all.clone()
}

pub fn bytes_of(owner: u32) -> usize {
    let tallies = all_tallies();
    let shard = BYTES[owner as usize % SHARDS].lock();
    let amounts = tallies.iter().map(|tally| tally.entries[owner as usize % ENTRIES].read());
    let counted: isize = amounts.filter(|amount| amount.0 == owner).map(|amount| amount.1).sum();
    // Threads keep counting while we add up, so a small figure can dip below zero.
    (counted + shard.get(&owner).unwrap_or(&0)).max(0) as usize
}

/// Everyone who holds memory, living or dead.
pub fn bytes_by_owner() -> BTreeMap<u32, usize> {
    let tallies = all_tallies();
    let mut owners = BTreeMap::new();
    for (index, shard) in BYTES.iter().enumerate() {
        let shard = shard.lock();
        let mut sums = shard.clone();
        for amount in tallies.iter().flat_map(|tally| tally.entries[index..].iter().step_by(SHARDS)) {
            let (owner, bytes) = amount.read();
            if bytes != 0 {
                *sums.entry(owner).or_default() += bytes;
            }
        }
        drop(shard);
        owners.extend(sums.into_iter().filter(|sum| sum.1 > 0).map(|(owner, sum)| (owner, sum as usize)));
    }
    owners
}

pub fn total_bytes() -> usize {
    bytes_by_owner().values().sum()
}

pub fn total_blocks() -> usize {
    let counted: isize = all_tallies().iter().map(|tally| tally.blocks()).sum();
    (counted + LOOSE_BLOCKS.load(Relaxed)).max(0) as usize
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::seeded;
    use proptest::prelude::*;

    #[allow(unsafe_code)]
    fn new_tally() -> &'static Tally {
        // SAFETY: a tally is all atomics, for which zero is a value.
        Box::leak(unsafe { Box::new_zeroed().assume_init() })
    }

    proptest! {
        #![proptest_config(seeded())]

        /// All owners fall on one entry, and each block is freed by another thread's tally.
        #[test]
        fn figures_survive_collisions(blocks in prop::collection::vec((0..5u32, 1..999isize, 0..3usize), 0..40)) {
            let tallies = [Some(borrow(new_tally)), Some(borrow(new_tally)), None];
            let owner = |n: u32| 0x50_0000 + n * ENTRIES as u32;
            let mut model = [0; 5];
            for sign in [1, -1] {
                for &(n, bytes, thread) in &blocks {
                    let tally = tallies[(thread + usize::from(sign < 0)) % 3];
                    record(tally, owner(n), sign * bytes, sign);
                    model[n as usize] += sign * bytes;
                    prop_assert_eq!(bytes_of(owner(n)) as isize, model[n as usize]);
                }
                let listed = bytes_by_owner();
                for n in 0..5 {
                    prop_assert_eq!(*listed.get(&owner(n)).unwrap_or(&0) as isize, model[n as usize]);
                }
            }
            tallies.into_iter().flatten().for_each(give_back);
        }
    }
}
