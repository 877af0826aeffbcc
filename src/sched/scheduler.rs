//! What the workers and the watcher share.
//!
//! Protocol: whoever holds the [`PollToken`] may collect events, and anyone may deliver them. A
//! worker that parks or begins to block looks for a free token after its fence, and has a worker woken
//! to take it. So once all workers have parked, one of them is in the poller.

use super::global_queue::GlobalQueue;
use super::habit::Habit;
use super::idle::Idle;
use super::meter;
use super::run_queue::{RunQueue, Runnable};
use super::steal_backoff::StealBackoff;
use super::worker::Worker;
use crate::base::os::ThreadProbe;
use crate::base::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::base::sync::atomic::{AtomicBool, AtomicU32};
use crate::base::sync::const_unless_loom;
use crossbeam_utils::CachePadded;
use std::sync::OnceLock;
// These are only hints, so loom need not model them.
use std::sync::atomic::AtomicU64 as TimeHint;
use std::time::Duration;

pub trait Task: Sync + Sized + 'static {
    /// What a worker carries for the tasks that it runs.
    type WorkerData;

    /// Takes one turn. It calls [`Worker::end_message`] after each message, and starts another only
    /// while [`Worker::has_time`].
    fn run(&'static self, worker: &Worker<Self>) -> Outcome;

    fn habit(&self) -> &Habit;

    /// Called by the watcher at each look, while that worker stays in one message.
    fn on_stall(_worker: usize) {}

    /// Called on a worker, or the watcher, that is about to park.
    fn before_park() {}
}

/// How a turn ended.
#[derive(Clone, Copy)]
pub enum Outcome {
    Idle,
    /// More mail has come.
    Again,
    /// Its time ran out.
    Behind {
        read: u32,
        unread: u32,
    },
}

/// The outside world: sockets and timers.
pub trait Events: Sync {
    /// Waits for events and collects them, unless some are left from before. One thread at a time.
    fn collect(&self, timeout: Option<Duration>);

    fn has_collected(&self) -> bool;

    /// Turns the timers that are due, or else one collected event, into messages. False if there
    /// was nothing.
    fn deliver_next(&self) -> bool;

    /// Ends the current or the next wait.
    fn interrupt(&self);
}

/// The part of a worker that others can see.
pub(super) struct Remote<T: Task> {
    /// Written by the owner on every turn.
    pub hot: CachePadded<Hot<T>>,
    /// The owner invites others to steal. Searchers poll this, so it has its own cache line.
    pub offered: AtomicBool,
    /// The owner expects its callback to block, and has raised the limit for it.
    pub blocking: AtomicBool,
    pub steal_backoff: StealBackoff,
    pub probe: OnceLock<ThreadProbe>,
}

pub(super) struct Hot<T: Task> {
    pub queue: RunQueue<T>,
    /// The cheap clock when the owner last ended a message, or 0 while it has no task.
    pub heartbeat: TimeHint,
}

impl<T: Task> Remote<T> {
    pub fn has_offer(&self) -> bool {
        self.offered.load(Relaxed) && !self.hot.queue.is_empty()
    }
}

pub(super) struct Shared<T: Task> {
    pub remotes: Box<[Remote<T>]>,
    pub events: &'static dyn Events,
}

/// The right to call [`Events::collect`].
pub(super) struct PollToken<'a>(&'a AtomicBool);

impl Drop for PollToken<'_> {
    fn drop(&mut self) {
        self.0.store(false, Release);
    }
}

pub struct Scheduler<T: Task> {
    pub(super) global: CachePadded<GlobalQueue<T>>,
    pub(super) idle: CachePadded<Idle>,
    token_taken: CachePadded<AtomicBool>,
    /// The cheap clock when a worker last collected events.
    pub(super) polled_at: CachePadded<TimeHint>,
    /// Workers that are catching up for one task alone. Only a count, so loom need not model it.
    pub(super) dedicated: CachePadded<std::sync::atomic::AtomicU32>,
    processors: AtomicU32,
    shared: OnceLock<Shared<T>>,
}

impl<T: Task> Scheduler<T> {
    const_unless_loom! {
        pub fn new() -> Self {
            Self {
                global: CachePadded::new(GlobalQueue::new()),
                idle: CachePadded::new(Idle::new()),
                token_taken: CachePadded::new(AtomicBool::new(false)),
                polled_at: CachePadded::new(TimeHint::new(0)),
                dedicated: CachePadded::new(std::sync::atomic::AtomicU32::new(0)),
                processors: AtomicU32::new(0),
                shared: OnceLock::new(),
            }
        }
    }

    /// Prepares for `workers` threads. Tasks may be injected before this.
    pub fn init(&self, workers: usize, events: &'static dyn Events) {
        let remote = |index| Remote {
            hot: CachePadded::new(Hot { queue: RunQueue::new(index), heartbeat: TimeHint::new(0) }),
            offered: AtomicBool::new(false),
            blocking: AtomicBool::new(false),
            steal_backoff: StealBackoff::default(),
            probe: OnceLock::new(),
        };
        self.shared.get_or_init(|| Shared { remotes: (0..workers).map(remote).collect(), events });
        self.idle.init(workers);
    }

    /// Sets how many workers can really run at once.
    pub fn set_processors(&self, count: u32) {
        self.idle.change_limit(self.processors.swap(count, Relaxed), count);
    }

    pub fn processors(&self) -> u32 {
        self.processors.load(Relaxed)
    }

    pub(super) fn shared(&self) -> &Shared<T> {
        self.shared.get().expect("workers start after `init`")
    }

    /// Makes a task runnable, from any thread.
    pub fn inject(&self, task: &'static T) {
        let now = meter::now();
        self.global.edit(|tasks| tasks.push(Runnable::new(task, now), now));
        self.notify();
    }

    /// Takes a runnable task from wherever there is one.
    pub fn take_any(&self) -> Option<&'static T> {
        let mut remotes = self.shared.get().into_iter().flat_map(|shared| &shared.remotes);
        let pop_global = || self.global.pop();
        // Tasks may move to the global queue meanwhile, so that comes last as well.
        pop_global().or_else(|| remotes.find_map(|remote| remote.hot.queue.pop_any())).or_else(pop_global)
    }

    /// Ends each worker after its current slice, and the watcher.
    pub fn stop(&self) {
        self.idle.stop();
        self.shared().events.interrupt();
    }

    pub(super) fn notify(&self) {
        self.idle.notify(|| self.shared().events.interrupt());
    }

    /// Whether a searcher would find something.
    pub(super) fn has_public_work(&self) -> bool {
        let Shared { remotes, events } = self.shared();
        self.global.waiting() > 0 || events.has_collected() || remotes.iter().any(Remote::has_offer)
    }

    pub(super) fn is_token_free(&self) -> bool {
        !self.token_taken.load(Relaxed)
    }

    pub(super) fn take_token(&self) -> Option<PollToken<'_>> {
        let take = || self.token_taken.compare_exchange(false, true, Acquire, Relaxed).is_ok();
        (self.is_token_free() && take()).then(|| PollToken(&self.token_taken))
    }

    /// For a worker.
    pub(super) fn poll(&self, _token: &PollToken, now: u64) {
        self.polled_at.store(now, Relaxed);
        self.shared().events.collect(Some(Duration::ZERO));
    }
}
