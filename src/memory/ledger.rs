//! How many bytes each service holds.
//!
//! Protocol: a service's figure is its entry in a shared shard plus its entries in every thread's
//! [`ThreadStats`]. A thread counts in its own with plain stores. Only when another service needs
//! the entry, and it is not zero, does the thread move it to the shard, under the shard's lock.
//! A reader holds that lock while it adds up, so it sees each amount once. A message that is made
//! and freed on one thread leaves a zero behind, and so never writes shared memory.

use crossbeam_utils::CachePadded;
use foldhash::fast::FixedState;
use std::collections::{BTreeMap, HashMap, hash_map::Entry};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicU32};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Entries for a thread. Services that meet in one take a shard's lock, which adds half to a message
/// (measured), so there is one for each of a large node's. Pages that are never used cost nothing.
const ENTRIES: usize = 8192;
/// Guessed: twice the workers of a large machine. Divides `ENTRIES`, so an entry has one shard.
const SHARDS: usize = 64;

type Shard = HashMap<u32, isize, FixedState>;

static BYTES: [CachePadded<Mutex<Shard>>; SHARDS] =
    [const { CachePadded::new(Mutex::new(Shard::with_hasher(FixedState::with_seed(0)))) }; SHARDS];
/// Counted by threads that had no `ThreadStats`.
static LOOSE_BLOCKS: AtomicIsize = AtomicIsize::new(0);
static LOOSE_BYTES: AtomicIsize = AtomicIsize::new(0);
static THREADS: Mutex<Threads> = Mutex::new(Threads { all: Vec::new(), spare: Vec::new() });
static STOPPED: AtomicBool = AtomicBool::new(false);

struct Threads {
    all: Vec<&'static ThreadStats>,
    /// Left by threads that ended. Their amounts still count.
    spare: Vec<&'static ThreadStats>,
}

/// All zeros is an empty one.
#[repr(C, align(64))]
pub struct ThreadStats {
    blocks: AtomicIsize,
    /// For all owners.
    bytes: AtomicIsize,
    entries: [Amount; ENTRIES],
}

#[repr(align(16))]
pub struct Amount {
    owner: AtomicU32,
    bytes: AtomicIsize,
}

/// All but `blocks` is for the thread that has borrowed it.
impl ThreadStats {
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
        self.bytes.store(self.bytes.load(Relaxed) + bytes, Relaxed);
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

/// The standard mutex never allocates, so the allocator may use it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `bytes` runs under the shard's lock.
fn add_shared(owner: u32, bytes: impl FnOnce() -> isize) {
    if STOPPED.load(Relaxed) {
        return;
    }
    let mut shard = lock(&BYTES[owner as usize % SHARDS]);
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

/// `stats` must be the calling thread's own.
#[inline(always)]
pub fn record(stats: Option<&ThreadStats>, owner: u32, bytes: isize, blocks: isize) {
    match stats {
        Some(stats) => {
            let amount = stats.ready_for(owner).unwrap_or_else(|| stats.settle_for(owner));
            stats.count(amount, bytes, blocks);
        }
        None => record_loose(owner, bytes, blocks),
    }
}

#[cold]
fn record_loose(owner: u32, bytes: isize, blocks: isize) {
    LOOSE_BLOCKS.fetch_add(blocks, Relaxed);
    LOOSE_BYTES.fetch_add(bytes, Relaxed);
    add_shared(owner, || bytes);
}

/// For a new thread. `new` makes an empty one.
pub fn borrow(new: fn() -> &'static ThreadStats) -> &'static ThreadStats {
    if STOPPED.load(Relaxed) {
        return new();
    }
    let mut threads = lock(&THREADS);
    threads.spare.pop().unwrap_or_else(|| {
        let stats = new();
        threads.all.push(stats);
        stats
    })
}

pub fn give_back(stats: &'static ThreadStats) {
    if !STOPPED.load(Relaxed) {
        lock(&THREADS).spare.push(stats);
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

fn all_threads() -> Vec<&'static ThreadStats> {
    lock(&THREADS).all.clone()
}

pub fn bytes_of(owner: u32) -> usize {
    let threads = all_threads();
    let shard = lock(&BYTES[owner as usize % SHARDS]);
    let amounts = threads.iter().map(|stats| stats.entries[owner as usize % ENTRIES].read());
    let counted: isize = amounts.filter(|amount| amount.0 == owner).map(|amount| amount.1).sum();
    // Threads keep counting while we add up, so a small figure can dip below zero.
    (counted + shard.get(&owner).unwrap_or(&0)).max(0) as usize
}

/// Everyone who holds memory, living or dead.
pub fn bytes_by_owner() -> BTreeMap<u32, usize> {
    let threads = all_threads();
    let mut owners = BTreeMap::new();
    for (index, shard) in BYTES.iter().enumerate() {
        let shard = lock(shard);
        let mut sums = shard.clone();
        for amount in threads.iter().flat_map(|stats| stats.entries[index..].iter().step_by(SHARDS)) {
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

fn total(loose: &AtomicIsize, figure: impl Fn(&ThreadStats) -> &AtomicIsize) -> usize {
    let counted: isize = lock(&THREADS).all.iter().map(|stats| figure(stats).load(Relaxed)).sum();
    (counted + loose.load(Relaxed)).max(0) as usize
}

pub fn total_bytes() -> usize {
    total(&LOOSE_BYTES, |stats| &stats.bytes)
}

pub fn total_blocks() -> usize {
    total(&LOOSE_BLOCKS, |stats| &stats.blocks)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::seeded;
    use proptest::prelude::*;

    #[allow(unsafe_code)]
    fn new_stats() -> &'static ThreadStats {
        // SAFETY: it is all atomics, for which zero is a value.
        Box::leak(unsafe { Box::new_zeroed().assume_init() })
    }

    proptest! {
        #![proptest_config(seeded())]

        /// All owners fall on one entry, and each block is freed by another thread.
        #[test]
        fn figures_survive_collisions(blocks in prop::collection::vec((0..5u32, 1..999isize, 0..3usize), 0..40)) {
            let threads = [Some(borrow(new_stats)), Some(borrow(new_stats)), None];
            let owner = |n: u32| 0x50_0000 + n * ENTRIES as u32;
            let mut model = [0; 5];
            for sign in [1, -1] {
                for &(n, bytes, thread) in &blocks {
                    let stats = threads[(thread + usize::from(sign < 0)) % 3];
                    record(stats, owner(n), sign * bytes, sign);
                    model[n as usize] += sign * bytes;
                    prop_assert_eq!(bytes_of(owner(n)) as isize, model[n as usize]);
                }
                let listed = bytes_by_owner();
                for n in 0..5 {
                    prop_assert_eq!(*listed.get(&owner(n)).unwrap_or(&0) as isize, model[n as usize]);
                }
            }
            threads.into_iter().flatten().for_each(give_back);
        }
    }
}
