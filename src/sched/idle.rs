//! Which workers are awake, and waking one more.
//!
//! Protocol: a worker is *awake* or asleep, and an awake one with no task is *searching*. New work
//! wakes a sleeper only if nobody is searching and fewer than `limit` are awake.
//! - Whoever has work for others publishes it, fences, and reads the counts ([`Idle::notify`]).
//! - A worker that stops searching, to sleep or to work, updates the counts, fences, and looks for
//!   published work once more.
//!
//! One of the two must see the other, so work is never left while a wake-up is allowed.
//!
//! The watcher sleeps while no worker is awake, by the same pattern: it sets `watcher_asleep`,
//! fences and reads the counts; whoever raises the count of those awake fences and reads the flag.

use crate::base::spin::SpinLock;
use crate::base::sync::atomic::Ordering::{Relaxed, SeqCst};
use crate::base::sync::atomic::{AtomicBool, AtomicU32, fence};
use crate::base::sync::const_unless_loom;
use crate::base::sync::thread::{self, Thread};

/// Both counts share a word, so that one read sees a matching pair.
const SEARCHING: u32 = 1;
const AWAKE: u32 = 1 << 16;

/// How a sleeper waits.
#[derive(Clone, Copy, PartialEq)]
pub enum Bed {
    Parked,
    /// In the poller, which only one can be. The caller of `notify` has to interrupt it.
    Polling,
}

struct Sleepers {
    /// The last to fall asleep wakes first: its caches are the warmest.
    parked: Vec<Thread>,
    polling: bool,
    watcher: Option<Thread>,
}

pub struct Idle {
    counts: AtomicU32,
    limit: AtomicU32,
    watcher_asleep: AtomicBool,
    stopping: AtomicBool,
    sleepers: SpinLock<Sleepers>,
}

impl Idle {
    const_unless_loom! {
        pub fn new() -> Self {
            Self {
                counts: AtomicU32::new(0),
                limit: AtomicU32::new(0),
                watcher_asleep: AtomicBool::new(false),
                stopping: AtomicBool::new(false),
                sleepers: SpinLock::new(Sleepers { parked: Vec::new(), polling: false, watcher: None }),
            }
        }
    }

    pub fn awake(&self) -> u32 {
        self.counts.load(Relaxed) / AWAKE
    }

    pub fn limit(&self) -> u32 {
        self.limit.load(Relaxed)
    }

    pub fn set_limit(&self, limit: u32) {
        if self.limit() != limit {
            self.limit.store(limit, Relaxed);
        }
    }

    #[inline(always)]
    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Relaxed)
    }

    /// Whether [`Self::notify`] would wake someone. Writes nothing.
    #[inline]
    pub fn has_room(&self) -> bool {
        let counts = self.counts.load(Relaxed);
        counts.is_multiple_of(AWAKE) && counts / AWAKE < self.limit()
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
        parked.map_or_else(interrupt_poller, |thread| thread.unpark());
    }

    /// A new worker starts awake, and not searching.
    pub fn join(&self) {
        self.counts.fetch_add(AWAKE, Relaxed);
        self.rouse_watcher();
    }

    pub fn begin_search(&self) {
        self.counts.fetch_add(SEARCHING, Relaxed);
    }

    /// The caller then looks for work that is left, and notifies for it.
    pub fn end_search(&self) {
        self.counts.fetch_sub(SEARCHING, Relaxed);
        fence(SeqCst);
    }

    /// Turns a searcher into a sleeper. The caller then looks for work once more and notifies for
    /// it, which may well pick the caller itself, and waits as `bed` says.
    pub fn lie_down(&self, bed: Bed) {
        let mut sleepers = self.sleepers.lock();
        match bed {
            Bed::Parked => sleepers.parked.push(thread::current()),
            Bed::Polling => sleepers.polling = true,
        }
        self.counts.fetch_sub(AWAKE + SEARCHING, Relaxed);
        drop(sleepers);
        fence(SeqCst);
    }

    /// Waits in `Bed::Parked` to be picked or stopped; the caller is then searching.
    pub fn park(&self) {
        let me = thread::current().id();
        while self.sleepers.lock().parked.iter().rev().any(|thread| thread.id() == me) {
            if self.is_stopping() {
                return;
            }
            thread::park();
        }
        self.rouse_watcher();
    }

    /// Leaves `Bed::Polling`, picked or not; the caller is then searching.
    pub fn leave_poller(&self) {
        let mut sleepers = self.sleepers.lock();
        if std::mem::take(&mut sleepers.polling) {
            self.counts.fetch_add(AWAKE + SEARCHING, Relaxed);
        }
        drop(sleepers);
        self.rouse_watcher();
    }

    fn rouse_watcher(&self) {
        fence(SeqCst);
        if self.watcher_asleep.load(Relaxed) && self.watcher_asleep.swap(false, SeqCst) {
            let watcher = self.sleepers.lock().watcher.clone();
            watcher.inspect(|watcher| watcher.unpark());
        }
    }

    /// Sleeps for as long as every worker does, provided that one of them is in the poller.
    pub fn rest_watcher(&self) {
        let mut sleepers = self.sleepers.lock();
        if !sleepers.polling {
            return;
        }
        sleepers.watcher = Some(thread::current());
        drop(sleepers);
        self.watcher_asleep.swap(true, SeqCst);
        fence(SeqCst);
        while self.awake() == 0 && self.watcher_asleep.load(Relaxed) && !self.is_stopping() {
            thread::park();
        }
        self.watcher_asleep.swap(false, SeqCst);
    }

    /// Wakes everyone who is parked, for good. The caller interrupts the poller.
    pub fn stop(&self) {
        let sleepers = self.sleepers.lock();
        self.stopping.store(true, Relaxed);
        sleepers.parked.iter().chain(&sleepers.watcher).for_each(Thread::unpark);
    }
}
