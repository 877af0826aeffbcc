//! A service's turn: where services meet the scheduler.

use super::context::{FOLLOWED, MESSAGE_LOG, STOPPING};
use super::message::Origin;
use super::trace::{RECORDING, TurnRecord};
use super::worker_status::WorkerStatus;
use super::{
    Context, Message, bookmark, census, harbor, lifecycle, log, message_log, socket_event, socket_write,
    stop_mail,
};
use crate::base::fifo::Chain;
use crate::base::machine::thread_word;
use crate::base::os::ThreadProbe;
use crate::memory::{CurrentHandle, heap};
use crate::sched::{Action, Events, Habit, Meter, Outcome, Scheduler, Task, Turn, Worker};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub static SCHEDULER: Scheduler<Context> = Scheduler::new();
static WORKERS: OnceLock<Box<[WorkerStatus]>> = OnceLock::new();
static PROFILING: AtomicBool = AtomicBool::new(true);

thread_word! {
    pub(super) CurrentWorker: Option<&'static Worker<Context>>
}

thread_local! {
    /// Times the turns of a thread that is not a worker.
    static EXTERNAL_METER: Meter = Meter::new();
}

pub fn set_profiling(on: bool) {
    PROFILING.store(on, Relaxed);
}

pub fn is_profiling() -> bool {
    PROFILING.load(Relaxed)
}

/// Prepares for `count` threads to call [`work`].
pub fn init(count: usize, events: &'static dyn Events) {
    WORKERS.get_or_init(|| (0..count).map(|_| WorkerStatus::default()).collect());
    SCHEDULER.init(count, events);
}

/// Empty if the program brings its own threads.
pub fn workers() -> &'static [WorkerStatus] {
    WORKERS.get().map_or(&[], |workers| workers)
}

/// `None` unless this thread is a worker.
pub fn current_status() -> Option<&'static WorkerStatus> {
    CurrentWorker::get().map(|worker| worker.data)
}

/// Makes this thread worker `index`, until the scheduler stops.
pub fn work(index: usize) {
    let status = &workers()[index];
    status.probe.get_or_init(ThreadProbe::current);
    // A worker may free long before it allocates, and freeing alone gets no `ThreadHeap`.
    heap::thread_stats();
    let worker = Box::leak(Box::new(Worker::new(&SCHEDULER, index, status)));
    // Never freed, like the rest of the scheduler; this keeps leak checkers quiet.
    status.worker.store(std::ptr::from_mut(worker).cast(), Relaxed);
    CurrentWorker::set(Some(worker));
    worker.run();
    CurrentWorker::set(None);
}

/// Processor time of the callback that is running on this thread, in nanoseconds.
pub fn callback_cpu() -> u64 {
    match CurrentWorker::get() {
        Some(worker) => worker.meter.lap_so_far(),
        None => EXTERNAL_METER.with(Meter::lap_so_far),
    }
}

/// Does what a change to `context`'s mailbox has asked for.
#[inline(always)]
pub(super) fn apply(context: &'static Context, action: Action) {
    let worker = CurrentWorker::get().inspect(|worker| worker.count_step());
    match (action, worker) {
        (Action::Nothing, _) => {}
        (Action::Schedule, Some(worker)) => worker.schedule(context),
        (Action::Schedule, None) => SCHEDULER.inject(context),
        (Action::CleanUp, _) => lifecycle::clean_up(context),
    }
}

impl Task for Context {
    type WorkerData = &'static WorkerStatus;

    #[inline(always)]
    fn run(&'static self, worker: &Worker<Self>) -> Outcome {
        let Some(turn) = self.mailbox.begin_turn() else {
            return Outcome::Idle;
        };
        let taken = turn.rest.len() as u32 + 1;
        let (sender, ptype) = (turn.first.source, turn.first.ptype);
        let rest = self.serve(
            turn,
            worker.data,
            || worker.has_time(),
            #[inline(always)]
            |message| {
                self.receive(message);
                self.bill(worker.end_message());
            },
        );
        if worker.data.written_socket.load(Relaxed) != 0 {
            self.end_writes(worker);
        }
        let (read, unread) = (taken - rest.len() as u32, rest.len() as u32);
        if RECORDING.load(Relaxed) {
            self.record_turn(worker, sender, ptype, read);
        }
        match self.mailbox.end_turn(rest) {
            Action::Nothing => Outcome::Idle,
            Action::Schedule if unread == 0 => Outcome::Again,
            Action::Schedule => Outcome::Behind { read, unread },
            Action::CleanUp => self.clean_up_on(worker),
        }
    }

    #[inline(always)]
    fn habit(&self) -> &Habit {
        &self.habit
    }

    fn on_stall(worker: usize) {
        socket_write::try_uncork(&workers()[worker]);
    }

    fn before_park() {
        heap::trim();
    }
}

impl Context {
    #[inline(never)]
    fn end_writes(&self, worker: &Worker<Self>) {
        socket_write::uncork(worker.data);
        worker.data.written_socket.store(0, Relaxed);
        self.bill(worker.end_message());
    }

    #[cold]
    fn clean_up_on(&'static self, worker: &Worker<Self>) -> Outcome {
        worker.unbilled(|| lifecycle::clean_up(self));
        Outcome::Idle
    }

    #[cold]
    fn record_turn(&self, worker: &Worker<Self>, sender: u32, ptype: u8, messages: u32) {
        let (start, end) = worker.turn_so_far();
        worker.unbilled(|| {
            let (kind, service) = (self.kind(), self.handle());
            let turn = TurnRecord { start, end, kind, service, sender, ptype, messages };
            worker.data.recorder.record(turn);
        });
    }

    #[inline(always)]
    fn bill(&self, cpu: u64) {
        self.cpu.store(self.cpu.load(Relaxed) + cpu, Relaxed);
    }

    /// A turn of at most `most` messages on a thread that is not a worker.
    pub(super) fn serve_externally(
        &'static self,
        turn: Turn<Message>,
        status: &WorkerStatus,
        most: usize,
    ) -> Action {
        let mut allowance = 1..most;
        let unread = EXTERNAL_METER.with(|meter| {
            meter.lap();
            self.serve(
                turn,
                status,
                || allowance.next().is_some(),
                |message| {
                    self.receive(message);
                    self.bill(meter.lap());
                },
            )
        });
        self.mailbox.end_turn(unread)
    }

    /// Passes messages to `read`: the first, and more while `go_on` allows. Returns the rest.
    #[inline(always)]
    fn serve(
        &'static self,
        turn: Turn<Message>,
        status: &WorkerStatus,
        mut go_on: impl FnMut() -> bool,
        mut read: impl FnMut(Message),
    ) -> Chain<Message> {
        let Turn { first: mut message, mut rest, overload } = turn;
        CurrentHandle::set(self.handle());
        status.begin_turn(self);
        if let Some(backlog) = overload {
            report_overload(self.handle(), backlog);
        }
        let batch = !rest.is_empty();
        self.counting_lua(
            #[inline(always)]
            || loop {
                if batch {
                    self.unread.store(rest.len() as u32, Relaxed);
                }
                status.begin_message(&message);
                read(message);
                if rest.is_empty() {
                    break;
                }
                if self.must_end_turn() || !go_on() {
                    self.unread.store(0, Relaxed);
                    break;
                }
                let Some(next) = rest.pop() else { break };
                message = next;
            },
        );
        status.end_turn();
        rest.take()
    }

    /// Needs nothing but the call.
    #[inline(always)]
    fn is_plain(&self, message: &Message) -> bool {
        let flags = message.origin() as u32 | message.stamp | u32::from(self.special.load(Relaxed));
        flags == Origin::Service as u32 && self.callback.is_set()
    }

    #[inline(always)]
    fn receive(&self, message: Message) {
        if self.is_plain(&message) {
            self.call(message);
        } else {
            self.receive_slow(message.spill());
        }
    }

    #[inline(never)]
    fn receive_slow(&self, message: Message) {
        if !self.leave_mailbox(&message) {
            return;
        }
        if !self.callback.is_set() {
            return discard(message);
        }
        if self.is(MESSAGE_LOG) {
            message_log::record(self, &message);
        }
        match message.mark() {
            0 if !self.is(STOPPING | FOLLOWED) => self.call(message),
            _ => stop_mail::deliver(self, message, |message| self.call(message)),
        }
    }

    #[inline(always)]
    fn call(&self, message: Message) {
        self.dispatched.store(self.dispatched.load(Relaxed) + 1, Relaxed);
        self.callback.call(self, message);
    }

    /// The bookkeeping for a message that the core made. False if that was all it was for.
    pub(super) fn leave_mailbox(&self, message: &Message) -> bool {
        match message.origin() {
            Origin::Service | Origin::Envelope => {}
            Origin::Timer => census::timer_arrives(message.stamp),
            Origin::Socket => socket_event::leave_mailbox(self, message),
            Origin::Bookmark => bookmark::pass(message),
            Origin::Farewell => drop(lifecycle::retire(self.handle())),
        }
        !matches!(message.origin(), Origin::Bookmark | Origin::Farewell)
    }
}

/// Frees a message that no callback will see, with whatever it owns.
#[cold]
pub(super) fn discard(message: Message) {
    match message.origin() {
        Origin::Service | Origin::Timer | Origin::Bookmark | Origin::Farewell => {}
        Origin::Socket => socket_event::discard(message),
        Origin::Envelope => harbor::discard(message),
    }
}

#[cold]
fn report_overload(handle: u32, backlog: usize) {
    log::line(handle, format!("error: May overload, message queue length = {backlog}"));
}
