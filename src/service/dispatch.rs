//! A service's turn: where services meet the scheduler.

use super::message::Origin;
use super::monitor::{Activity, Monitor};
use super::trace::{RECORDING, TurnRecord};
use super::{Context, Message, census, harbor, lifecycle, log, message_log, socket_event};
use crate::base::fifo::Fifo;
use crate::base::machine::thread_word;
use crate::base::os::ThreadProbe;
use crate::memory::{CurrentHandle, heap};
use crate::sched::{After, Events, Habit, Meter, Scheduler, Task, Turn, Worker};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub static SCHEDULER: Scheduler<Context> = Scheduler::new();
static WORKERS: OnceLock<Box<[Monitor]>> = OnceLock::new();
static PROFILING: AtomicBool = AtomicBool::new(true);

thread_word! {
    CurrentWorker: Option<&'static Worker<Context>>
}

thread_local! {
    /// Times the turns of a thread that is not a worker.
    static GUEST_METER: Meter = Meter::new();
}

pub fn set_profiling(on: bool) {
    PROFILING.store(on, Relaxed);
}

pub fn is_profiling() -> bool {
    PROFILING.load(Relaxed)
}

/// Prepares for `count` threads to call [`work`].
pub fn hire(count: usize, events: &'static dyn Events) {
    WORKERS.get_or_init(|| (0..count).map(|_| Monitor::default()).collect());
    SCHEDULER.hire(count, events);
}

/// Empty if the program brings its own threads.
pub fn workers() -> &'static [Monitor] {
    WORKERS.get().map_or(&[], |workers| workers)
}

/// The message that this thread is in, if it is a worker.
pub fn current_activity() -> Option<Activity> {
    CurrentWorker::get()?.equipment.activity()
}

/// Makes this thread worker `index`, until the scheduler stops.
pub fn work(index: usize) {
    let monitor = &workers()[index];
    monitor.probe.get_or_init(ThreadProbe::current);
    // A worker may free long before it allocates, and freeing alone gets no tally.
    heap::thread_tally();
    let worker = Box::leak(Box::new(Worker::new(&SCHEDULER, index, monitor)));
    // Never freed, like the rest of the scheduler; this keeps leak checkers quiet.
    monitor.worker.store(std::ptr::from_mut(worker).cast(), Relaxed);
    CurrentWorker::set(Some(worker));
    worker.run();
    CurrentWorker::set(None);
}

/// Processor time of the callback that is running on this thread, in nanoseconds.
pub fn callback_cpu() -> u64 {
    match CurrentWorker::get() {
        Some(worker) => worker.meter.lap_so_far(),
        None => GUEST_METER.with(Meter::lap_so_far),
    }
}

/// Does what a change to `context`'s mailbox has asked for.
#[inline(always)]
pub(super) fn follow(context: &'static Context, after: After) {
    match (after, CurrentWorker::get()) {
        (After::Nothing, _) => {}
        (After::Schedule, Some(worker)) => worker.schedule(context),
        (After::Schedule, None) => SCHEDULER.inject(context),
        (After::CleanUp, _) => lifecycle::clean_up(context),
    }
}

impl Task for Context {
    type Equipment = &'static Monitor;

    #[inline(always)]
    fn run(&'static self, worker: &Worker<Self>) -> bool {
        let Some(turn) = self.mailbox.begin_turn() else {
            return false;
        };
        let start = worker.meter.lap_start();
        let traced = RECORDING.load(Relaxed).then(|| self.begin_record(&turn, start)).flatten();
        let budget = Worker::<Self>::turn_budget(turn.messages.len());
        let unread = self.serve(turn, worker.equipment, || {
            (worker.lap(), worker.meter.lap_start().wrapping_sub(start) < budget)
        });
        if let Some(record) = traced {
            let (end, messages) = (worker.meter.lap_start(), record.messages - unread.len() as u32);
            worker.equipment.recorder.record(TurnRecord { end, messages, ..record });
        }
        match self.mailbox.end_turn(unread) {
            After::Nothing => false,
            After::Schedule => true,
            After::CleanUp => {
                lifecycle::clean_up(self);
                worker.lap();
                false
            }
        }
    }

    #[inline(always)]
    fn habit(&self) -> &Habit {
        &self.habit
    }
}

impl Context {
    #[cold]
    fn begin_record(&self, turn: &Turn<Message>, start: u64) -> Option<TurnRecord> {
        let first = turn.messages.front()?;
        Some(TurnRecord {
            start,
            end: start,
            kind: self.kind(),
            service: self.handle(),
            sender: first.source,
            message_type: first.kind,
            messages: turn.messages.len() as u32,
        })
    }

    /// Reads messages until `lap`, which gives each one's processor time, says to stop. Returns
    /// the rest.
    #[inline(always)]
    fn serve(
        &'static self,
        turn: Turn<Message>,
        monitor: &Monitor,
        mut lap: impl FnMut() -> (u64, bool),
    ) -> Fifo<Message> {
        let Turn { mut messages, overload } = turn;
        let handle = self.handle();
        CurrentHandle::set(handle);
        monitor.begin_turn(self);
        if let Some(backlog) = overload {
            report_overload(handle, backlog);
        }
        while let Some(message) = messages.pop() {
            self.unread.store(messages.len() as u32, Relaxed);
            monitor.begin_message(&message);
            self.receive(message);
            let (cpu, go_on) = lap();
            self.cpu.store(self.cpu.load(Relaxed) + cpu, Relaxed);
            if !go_on || self.retired.load(Relaxed) {
                self.unread.store(0, Relaxed);
                break;
            }
        }
        monitor.end_turn();
        messages
    }

    /// A turn of at most `most` messages on a thread that is not a worker.
    pub(super) fn serve_as_guest(
        &'static self,
        turn: Turn<Message>,
        monitor: &Monitor,
        most: usize,
    ) -> After {
        let mut left = most;
        let unread = GUEST_METER.with(|meter| {
            meter.lap();
            self.serve(turn, monitor, || {
                left -= 1;
                (meter.lap(), left > 0)
            })
        });
        self.mailbox.end_turn(unread)
    }

    #[inline(always)]
    pub(super) fn receive(&self, message: Message) {
        if message.origin != Origin::Service && !self.leave_mailbox(&message) {
            return;
        }
        if !self.callback.is_set() {
            return discard(message);
        }
        if self.has_message_log.load(Relaxed) {
            message_log::record(self, &message);
        }
        self.dispatched.store(self.dispatched.load(Relaxed) + 1, Relaxed);
        self.callback.call(self, message);
    }

    /// The bookkeeping for a message that the core made. False if that was all it was for.
    #[inline(never)]
    pub(super) fn leave_mailbox(&self, message: &Message) -> bool {
        match message.origin {
            Origin::Service | Origin::Envelope => {}
            Origin::Timer => census::timer_arrives(message.due),
            Origin::Socket => socket_event::leave_mailbox(self, message),
            Origin::Farewell => drop(lifecycle::retire(self.handle())),
        }
        message.origin != Origin::Farewell
    }
}

/// Frees a message that no callback will see, with whatever it owns.
#[cold]
pub(super) fn discard(message: Message) {
    match message.origin {
        Origin::Service | Origin::Timer | Origin::Farewell => {}
        Origin::Socket => socket_event::discard(&message),
        Origin::Envelope => harbor::discard(&message),
    }
}

#[cold]
fn report_overload(handle: u32, backlog: usize) {
    log::line(handle, format!("error: May overload, message queue length = {backlog}"));
}
