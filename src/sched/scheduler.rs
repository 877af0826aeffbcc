//! What the workers and the watcher share.

use super::account::Account;
use super::habit::Habit;
use super::huddle::Huddle;
use super::idle::Idle;
use super::run_queue::RunQueue;
use super::worker::Worker;
use crate::base::os::ThreadProbe;
use crossbeam_utils::CachePadded;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

pub trait Task: Sync + Sized + 'static {
    /// What a worker carries for the tasks that it runs.
    type Equipment;

    /// Takes one turn inside [`Worker::observe`], with each message inside [`Worker::time`]. True
    /// asks for another.
    fn run(&'static self, worker: &Worker<Self>) -> bool;

    /// The same, but a turn of one message needs only [`Worker::charge_usual`].
    fn run_untimed(&'static self, worker: &Worker<Self>) -> bool;

    fn habit(&self) -> &Habit;

    fn account(&self) -> &Account;
}

/// The outside world: sockets and timers. One thread at a time calls `wait` and `deliver`.
pub trait Events: Sync {
    /// Collects what is ready, and says whether there is any.
    fn wait(&self, block: bool) -> bool;

    /// Turns what was collected into messages.
    fn deliver(&self);

    /// Ends the current or the next blocking `wait`.
    fn interrupt(&self);
}

/// The part of a worker that others can see.
pub(super) struct Lane<T: Task> {
    /// Written by the owner on every turn.
    pub busy: CachePadded<Busy<T>>,
    /// The owner invites others to steal. Searchers poll this, so it has its own cache line.
    pub offered: AtomicBool,
    pub huddle: Huddle,
    pub probe: OnceLock<ThreadProbe>,
}

pub(super) struct Busy<T: Task> {
    pub queue: RunQueue<T>,
    /// The cheap clock at the owner's last reading, or 0 while it has no task.
    pub since: AtomicU64,
    /// The watcher has seen the owner stand still.
    pub stalled: AtomicBool,
    /// The owner's totals, for the governor.
    pub steps: AtomicU64,
    pub real_work: AtomicU64,
}

impl<T: Task> Lane<T> {
    pub fn has_offer(&self) -> bool {
        self.offered.load(Relaxed) && !self.busy.queue.is_empty()
    }
}

pub(super) struct Crew<T: Task> {
    pub lanes: Box<[Lane<T>]>,
    pub events: &'static dyn Events,
    /// Workers that can really run at once.
    pub processors: u32,
    /// All the processors that the process may use.
    pub machine: u32,
}

/// The right to call [`Events::wait`] and [`Events::deliver`].
pub(super) struct Seat<'a>(&'a AtomicBool);

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        self.0.store(false, Release);
    }
}

pub struct Scheduler<T: Task> {
    /// Tasks made runnable by events, or by other threads than workers.
    pub(super) injected: CachePadded<RunQueue<T>>,
    /// Tasks from a worker that has stalled or stepped down. They come in thousands, so they are
    /// kept from holding up the injected ones.
    pub(super) stranded: CachePadded<RunQueue<T>>,
    pub(super) idle: CachePadded<Idle>,
    seat_taken: CachePadded<AtomicBool>,
    /// The cheap clock when events were last collected.
    pub(super) polled_at: CachePadded<AtomicU64>,
    /// The governor has lowered the limit of workers that are awake.
    pub(super) governed: AtomicBool,
    crew: OnceLock<Crew<T>>,
}

impl<T: Task> Scheduler<T> {
    pub const fn new() -> Self {
        Self {
            injected: CachePadded::new(RunQueue::new()),
            stranded: CachePadded::new(RunQueue::new()),
            idle: CachePadded::new(Idle::new()),
            seat_taken: CachePadded::new(AtomicBool::new(false)),
            polled_at: CachePadded::new(AtomicU64::new(0)),
            governed: AtomicBool::new(false),
            crew: OnceLock::new(),
        }
    }

    /// Prepares for `workers` threads. Tasks may be injected before this.
    pub fn hire(&self, workers: usize, events: &'static dyn Events) {
        let processors = std::thread::available_parallelism().map_or(workers, usize::from);
        let lane = |_| Lane {
            busy: CachePadded::new(Busy {
                queue: RunQueue::new(),
                since: AtomicU64::new(0),
                stalled: AtomicBool::new(false),
                steps: AtomicU64::new(0),
                real_work: AtomicU64::new(0),
            }),
            offered: AtomicBool::new(false),
            huddle: Huddle::default(),
            probe: OnceLock::new(),
        };
        let crew = self.crew.get_or_init(|| Crew {
            lanes: (0..workers).map(lane).collect(),
            events,
            processors: processors.min(workers) as u32,
            machine: processors as u32,
        });
        self.idle.set_limit(crew.processors);
    }

    pub(super) fn crew(&self) -> &Crew<T> {
        self.crew.get().expect("workers start after `hire`")
    }

    /// Makes a task runnable, from any thread.
    pub fn inject(&self, task: &'static T) {
        self.injected.push_back(task);
        self.notify();
    }

    /// Takes a runnable task from wherever there is one.
    pub fn take_any(&self) -> Option<&'static T> {
        let lanes = self.crew.get().into_iter().flat_map(|crew| &crew.lanes);
        let mut queues =
            [&*self.injected, &*self.stranded].into_iter().chain(lanes.map(|lane| &lane.busy.queue));
        queues.find_map(|queue| queue.steal_next().or_else(|| queue.pop_front()))
    }

    /// Ends each worker after its current turn, and the watcher.
    pub fn stop(&self) {
        self.idle.stop();
        self.crew().events.interrupt();
    }

    pub(super) fn notify(&self) {
        self.idle.notify(|| self.crew().events.interrupt());
    }

    #[inline(always)]
    pub(super) fn has_ownerless_work(&self) -> bool {
        self.injected.backlog() + self.stranded.backlog() > 0
    }

    /// Whether a searcher would find something.
    pub(super) fn has_public_work(&self) -> bool {
        self.has_ownerless_work() || self.crew().lanes.iter().any(Lane::has_offer)
    }

    pub(super) fn is_seat_taken(&self) -> bool {
        self.seat_taken.load(Relaxed)
    }

    pub(super) fn take_seat(&self) -> Option<Seat<'_>> {
        (!self.is_seat_taken() && !self.seat_taken.swap(true, Acquire)).then(|| Seat(&self.seat_taken))
    }

    /// Delivers the events that are ready, without waiting. True if there were any.
    pub(super) fn poll(&self, _seat: &Seat, now: u64) -> bool {
        let events = self.crew().events;
        self.polled_at.store(now, Relaxed);
        let ready = events.wait(false);
        if ready {
            events.deliver();
        }
        ready
    }
}
