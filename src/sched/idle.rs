//! Which workers are awake, and waking one more.
//!
//! Protocol: a worker is *awake* or parked, and an awake one with no task is *searching*. New work
//! wakes a parked worker only if nobody is searching and fewer than the limit are awake.
//! - Whoever has work for others publishes it, fences, and reads the counts ([`Idle::notify`]).
//! - A worker that stops searching, to park or to work, updates the counts, fences, and looks for
//!   published work once more.
//!
//! One of the two must see the other, so work is never left while a wake-up is allowed.
//!
//! The watcher parks while no worker is awake, by the same pattern: it sets `watcher_parked`,
//! fences and reads the counts; whoever raises the count of those awake fences and reads the flag.

use crate::base::spin::SpinLock;
use crate::base::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::base::sync::atomic::{AtomicBool, AtomicU32, fence};
use crate::base::sync::const_unless_loom;
use crate::base::sync::thread::{self, Thread};
use std::sync::Arc;

/// Both counts share a word, so that one read sees a matching pair.
const SEARCHING: u32 = 1;
const AWAKE: u32 = 1 << 16;

/// One worker's means to park.
pub struct Parker {
    thread: Thread,
    notified: AtomicBool,
}

#[derive(Clone, Copy)]
pub enum ParkMode<'a> {
    Thread(&'a Arc<Parker>),
    /// In the poller, which only one can be. The caller of `notify` has to interrupt it.
    Poller,
}

struct Sleepers {
    /// The last to park wakes first: its caches are the warmest.
    parked: Vec<Arc<Parker>>,
    polling: bool,
    watcher: Option<Thread>,
}

pub struct Idle {
    counts: AtomicU32,
    /// The processors, and one for each worker that is held up in a callback.
    limit: AtomicU32,
    workers: AtomicU32,
    watcher_parked: AtomicBool,
    stopping: AtomicBool,
    sleepers: SpinLock<Sleepers>,
}

impl Idle {
    const_unless_loom! {
        pub fn new() -> Self {
            Self {
                counts: AtomicU32::new(0),
                limit: AtomicU32::new(0),
                workers: AtomicU32::new(0),
                watcher_parked: AtomicBool::new(false),
                stopping: AtomicBool::new(false),
                sleepers: SpinLock::new(Sleepers { parked: Vec::new(), polling: false, watcher: None }),
            }
        }
    }

    pub fn init(&self, workers: usize) {
        self.workers.store(workers as u32, Relaxed);
        self.sleepers.lock().parked.reserve(workers);
    }

    pub fn awake(&self) -> u32 {
        self.counts.load(Relaxed) / AWAKE
    }

    pub fn limit(&self) -> u32 {
        self.limit.load(Relaxed)
    }

    /// For each party to the limit, as its part changes. Raising it counts as publishing work.
    pub fn change_limit(&self, from: u32, to: u32) {
        if from != to {
            self.limit.fetch_add(to.wrapping_sub(from), Relaxed);
            fence(SeqCst);
        }
    }

    /// How many may be awake.
    pub fn capacity(&self) -> u32 {
        self.limit().min(self.workers.load(Relaxed))
    }

    /// One more worker could block, and every processor would still have one.
    pub fn has_spare_worker(&self) -> bool {
        self.limit() < self.workers.load(Relaxed)
    }

    pub fn is_over_limit(&self) -> bool {
        self.awake() > self.limit()
    }

    #[inline(always)]
    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Relaxed)
    }

    /// Whether [`Self::notify`] would wake someone. Writes nothing.
    #[inline]
    pub fn has_room(&self) -> bool {
        let counts = self.counts.load(Relaxed);
        counts.is_multiple_of(AWAKE) && counts / AWAKE < self.capacity()
    }

    /// Call after publishing work. `interrupt_poller` runs if the poller is the one to wake.
    pub fn notify(&self, interrupt_poller: impl FnOnce()) {
        fence(SeqCst);
        if !self.has_room() {
            return;
        }
        let mut sleepers = self.sleepers.lock();
        if !self.has_room() {
            return;
        }
        let parked = sleepers.parked.pop();
        if parked.is_none() && !std::mem::take(&mut sleepers.polling) {
            return;
        }
        self.counts.fetch_add(AWAKE + SEARCHING, Relaxed);
        drop(sleepers);
        parked.map_or_else(interrupt_poller, |parker| {
            parker.notified.swap(true, Release);
            parker.thread.unpark();
        });
    }

    /// Makes this thread a worker that is awake, and not searching.
    pub fn join(&self) -> Arc<Parker> {
        self.counts.fetch_add(AWAKE, Relaxed);
        self.unpark_watcher();
        Arc::new(Parker { thread: thread::current(), notified: AtomicBool::new(false) })
    }

    pub fn transition_to_searching(&self) {
        self.counts.fetch_add(SEARCHING, Relaxed);
    }

    /// The caller then looks for work that is left, and notifies for it.
    pub fn transition_from_searching(&self) {
        self.counts.fetch_sub(SEARCHING, Relaxed);
        fence(SeqCst);
    }

    /// For a searcher. It then looks for work once more and notifies for it, which may well pick
    /// itself, and waits as `mode` says.
    pub fn transition_to_parked(&self, mode: ParkMode) {
        let mut sleepers = self.sleepers.lock();
        match mode {
            ParkMode::Thread(parker) => sleepers.parked.push(parker.clone()),
            ParkMode::Poller => sleepers.polling = true,
        }
        self.counts.fetch_sub(AWAKE + SEARCHING, Relaxed);
        drop(sleepers);
        fence(SeqCst);
    }

    /// Waits to be notified or stopped; the caller is then searching.
    pub fn park(&self, parker: &Parker) {
        while !parker.notified.swap(false, Acquire) {
            if self.is_stopping() {
                return;
            }
            thread::park();
        }
        self.unpark_watcher();
    }

    /// Ends `ParkMode::Poller`, notified or not; the caller is then searching.
    pub fn leave_poller(&self) {
        let mut sleepers = self.sleepers.lock();
        if std::mem::take(&mut sleepers.polling) {
            self.counts.fetch_add(AWAKE + SEARCHING, Relaxed);
        }
        drop(sleepers);
        self.unpark_watcher();
    }

    fn unpark_watcher(&self) {
        fence(SeqCst);
        if self.watcher_parked.load(Relaxed) && self.watcher_parked.swap(false, SeqCst) {
            let watcher = self.sleepers.lock().watcher.clone();
            watcher.inspect(|watcher| watcher.unpark());
        }
    }

    /// Parks for as long as every worker does, provided that one of them is in the poller.
    pub fn park_watcher(&self) {
        let mut sleepers = self.sleepers.lock();
        if !sleepers.polling {
            return;
        }
        sleepers.watcher = Some(thread::current());
        drop(sleepers);
        self.watcher_parked.swap(true, SeqCst);
        fence(SeqCst);
        while self.awake() == 0 && self.watcher_parked.load(Relaxed) && !self.is_stopping() {
            thread::park();
        }
        self.watcher_parked.swap(false, SeqCst);
    }

    /// Wakes everyone who is parked, for good. The caller interrupts the poller.
    pub fn stop(&self) {
        let mut sleepers = self.sleepers.lock();
        self.stopping.store(true, Relaxed);
        let (parked, watcher) = (std::mem::take(&mut sleepers.parked), sleepers.watcher.take());
        drop(sleepers);
        parked.iter().map(|parker| &parker.thread).chain(&watcher).for_each(Thread::unpark);
    }
}
