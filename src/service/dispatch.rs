//! A service's turn: where services meet the scheduler.

use super::context::{FOLLOWED, MESSAGE_LOG, STOPPING};
use super::message::Origin;
use super::monitor::Monitor;
use super::trace::{RECORDING, TurnRecord};
use super::{
    Context, Message, bookmark, census, harbor, lifecycle, log, message_log, socket_event, stop_mail,
};
use crate::base::fifo::Chain;
use crate::base::machine::thread_word;
use crate::base::os::ThreadProbe;
use crate::memory::{CurrentHandle, heap};
use crate::sched::{Account, After, Claim, Events, Habit, Meter, Scheduler, Task, Turn, Worker};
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

/// `None` unless this thread is a worker.
pub fn current_monitor() -> Option<&'static Monitor> {
    CurrentWorker::get().map(|worker| worker.equipment)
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
    let worker = CurrentWorker::get().inspect(|worker| worker.gauge.step());
    match (after, worker) {
        (After::Nothing, _) => {}
        (After::Schedule, Some(worker)) => worker.schedule(context),
        (After::Schedule, None) => SCHEDULER.inject(context),
        (After::CleanUp, _) => lifecycle::clean_up(context),
    }
}

impl Task for Context {
    type Equipment = &'static Monitor;

    #[inline(never)]
    fn run(&'static self, worker: &Worker<Self>) -> bool {
        self.take_turn(worker, self.mailbox.begin_turn())
    }

    /// Most turns are one ordinary message, so those skip all that the others need.
    #[inline(always)]
    fn run_untimed(&'static self, worker: &Worker<Self>) -> bool {
        let is_ordinary = |message: &Message| self.is_plain(message) && !RECORDING.load(Relaxed);
        let message = match self.mailbox.begin_single_turn(is_ordinary) {
            Ok(message) => message,
            Err(claim) => return self.run_claimed(worker, claim),
        };
        self.show_turn(worker.equipment);
        worker.equipment.begin_message(&message);
        worker.charge_usual(
            &self.account,
            #[inline(always)]
            || self.call(message),
        );
        worker.equipment.end_turn();
        self.conclude(worker, self.mailbox.end_turn(Chain::default()))
    }

    #[inline(always)]
    fn habit(&self) -> &Habit {
        &self.habit
    }

    #[inline(always)]
    fn account(&self) -> &Account {
        &self.account
    }
}

impl Context {
    #[inline(never)]
    fn run_claimed(&'static self, worker: &Worker<Self>, claim: Claim<Message>) -> bool {
        self.take_turn(worker, claim.begin_turn())
    }

    #[inline(always)]
    fn take_turn(&'static self, worker: &Worker<Self>, turn: Option<Turn<Message>>) -> bool {
        let unread = match turn {
            None => return false,
            // Rebuilt on the way in and out, for the reason that `Message::spill` gives.
            Some(Turn { first, mut rest, overload }) if RECORDING.load(Relaxed) => self
                .serve_and_record(worker, Turn { first: first.spill(), rest: rest.take(), overload })
                .take(),
            Some(turn) => self.serve_on(worker, turn),
        };
        self.conclude(worker, self.mailbox.end_turn(unread))
    }

    /// True asks for another turn.
    #[inline(always)]
    fn conclude(&'static self, worker: &Worker<Self>, after: After) -> bool {
        if after == After::CleanUp {
            self.clean_up_on(worker);
        }
        after == After::Schedule
    }

    #[cold]
    fn clean_up_on(&'static self, worker: &Worker<Self>) {
        worker.off_the_books(|| lifecycle::clean_up(self));
    }

    #[inline(always)]
    fn show_turn(&'static self, monitor: &Monitor) {
        CurrentHandle::set(self.handle());
        monitor.begin_turn(self);
    }

    /// Returns what is left unread.
    #[inline(always)]
    fn serve_on(&'static self, worker: &Worker<Self>, turn: Turn<Message>) -> Chain<Message> {
        let (start, backlog) = (worker.meter.lap_start(), turn.rest.len());
        let has_time = || worker.meter.lap_start().wrapping_sub(start) < Worker::<Self>::turn_budget(backlog);
        worker.observe(
            self,
            #[inline(always)]
            || {
                self.serve(
                    turn,
                    worker.equipment,
                    has_time,
                    #[inline(always)]
                    |message| {
                        worker.time(
                            &self.account,
                            #[inline(always)]
                            || self.receive(message),
                        );
                    },
                )
            },
        )
    }

    #[cold]
    fn serve_and_record(&'static self, worker: &Worker<Self>, turn: Turn<Message>) -> Chain<Message> {
        let (start, sender, message_type) = (worker.meter.now(), turn.first.source, turn.first.kind);
        let taken = turn.rest.len() + 1;
        let unread = self.serve_on(worker, turn);
        let (end, messages) = (worker.meter.now(), (taken - unread.len()) as u32);
        worker.off_the_books(|| {
            let (kind, service) = (self.kind(), self.handle());
            worker.equipment.recorder.record(TurnRecord {
                start,
                end,
                kind,
                service,
                sender,
                message_type,
                messages,
            });
        });
        unread
    }

    /// A turn of at most `most` messages on a thread that is not a worker.
    pub(super) fn serve_as_guest(
        &'static self,
        turn: Turn<Message>,
        monitor: &Monitor,
        most: usize,
    ) -> After {
        let mut allowance = 1..most;
        let unread = GUEST_METER.with(|meter| {
            meter.lap();
            self.serve(
                turn,
                monitor,
                || allowance.next().is_some(),
                |message| {
                    self.receive(message);
                    self.account.add(meter.lap());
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
        monitor: &Monitor,
        mut go_on: impl FnMut() -> bool,
        mut read: impl FnMut(Message),
    ) -> Chain<Message> {
        let Turn { first: mut message, mut rest, overload } = turn;
        self.show_turn(monitor);
        if let Some(backlog) = overload {
            report_overload(self.handle(), backlog);
        }
        let batch = !rest.is_empty();
        loop {
            if batch {
                self.unread.store(rest.len() as u32, Relaxed);
            }
            monitor.begin_message(&message);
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
        }
        monitor.end_turn();
        rest.take()
    }

    /// Needs nothing but the call.
    #[inline(always)]
    fn is_plain(&self, message: &Message) -> bool {
        let flags = message.origin as u32 | message.stamp | u32::from(self.special.load(Relaxed));
        flags == Origin::Service as u32 && self.callback.is_set()
    }

    #[inline(always)]
    fn receive(&self, message: Message) {
        if self.is_plain(&message) {
            self.call(message);
        } else {
            self.receive_with_care(message.spill());
        }
    }

    #[inline(never)]
    fn receive_with_care(&self, message: Message) {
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
        match message.origin {
            Origin::Service | Origin::Envelope => {}
            Origin::Timer => census::timer_arrives(message.stamp),
            Origin::Socket => socket_event::leave_mailbox(self, message),
            Origin::Bookmark => bookmark::pass(message),
            Origin::Farewell => drop(lifecycle::retire(self.handle())),
        }
        !matches!(message.origin, Origin::Bookmark | Origin::Farewell)
    }
}

/// Frees a message that no callback will see, with whatever it owns.
#[cold]
pub(super) fn discard(message: Message) {
    match message.origin {
        Origin::Service | Origin::Timer | Origin::Bookmark | Origin::Farewell => {}
        Origin::Socket => socket_event::discard(&message),
        Origin::Envelope => harbor::discard(&message),
    }
}

#[cold]
fn report_overload(handle: u32, backlog: usize) {
    log::line(handle, format!("error: May overload, message queue length = {backlog}"));
}
