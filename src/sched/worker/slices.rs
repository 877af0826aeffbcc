//! Which task a worker runs next, and for how long it and those that it wakes keep the worker.

use super::Worker;
use super::maintenance::POLL_INTERVAL;
use crate::base::clock::{MICROSECOND, MILLISECOND};
use crate::sched::catch_up::Shortfall;
use crate::sched::run_queue::Runnable;
use crate::sched::scheduler::{Outcome, Scheduler, Task};

/// The longest that a turn starts messages for, and that a task and those that it wakes share. It
/// repays warming the cache for a Lua service (measured on 2,500 pairs).
pub const SLICE: u64 = 50 * MICROSECOND;
/// The slice of the tasks that events have woken. It holds a request of a dozen cold Lua messages.
pub const EVENT_SLICE: u64 = 250 * MICROSECOND;
/// After a short event slice the backlog runs for this many times as long. Busy sockets are then read
/// in batches (measured: a twentieth of a game server's time).
const QUEUE_SHARE: u64 = 4;
/// With a long queue slices shrink, so that going round it takes no longer than this, or than one
/// turn for each task. Two of skynet's clock ticks.
const ROUND: u64 = 20 * MILLISECOND;
/// Ends a slice of very cheap turns sooner: by then they have repaid the switch (measured).
const SLICE_TURNS: usize = 64;

/// Beside tasks that gain nothing from slices, the others repeat only for this fraction of the mean
/// slice. Of 2 and 4, this loses to skynet's plain round robin on fewer mixed loads (measured).
const REPEAT_DIVISOR: u64 = 4;

/// The bounds of a slice.
struct Slice {
    length: u64,
    /// For how long the first task may run again.
    repeat: u64,
    turns: usize,
}

impl<T: Task> Worker<T> {
    /// Runs what events have woken, and then the backlog for at least as long, or for a whole round.
    #[inline(always)]
    pub(super) fn run_slices(&self) {
        let start = self.mark();
        if let Some(task) = self.queue().pop_woken() {
            self.run_slice(
                Runnable::new(task, start.at),
                Slice { length: EVENT_SLICE, repeat: EVENT_SLICE, turns: usize::MAX },
            );
        }
        let (events_took, start) = (self.since(start).took, self.mark());
        let length = events_took.saturating_mul(QUEUE_SHARE).min(EVENT_SLICE).max(events_took);
        loop {
            self.take_global_tasks();
            let Some(runnable) = self.queue().pop_front() else { break };
            if runnable.owed == 0 {
                self.catch_up.end();
            }
            self.run_slice(runnable, self.slice_for(runnable));
            let (took, has_gone_round) = (self.since(start).took, runnable.since >= start.at);
            if took >= POLL_INTERVAL && (took >= length || has_gone_round) {
                break;
            }
        }
    }

    #[inline(always)]
    fn slice_for(&self, runnable: Runnable<T>) -> Slice {
        let (waiting, global) = (self.queue().waiting() as u64, self.scheduler.global.waiting() as u64);
        let length = if waiting * SLICE > ROUND { ROUND / waiting } else { SLICE };
        // Tasks that call each other gain from a long slice. One that computes or blocks only waits.
        let repeat = if global > 0 || runnable.since < self.requeued_at.get() {
            let round = waiting + 1 + global / u64::from(self.scheduler.idle.awake().max(1));
            self.meter.lap_start().saturating_sub(runnable.since) / (round * REPEAT_DIVISOR)
        } else {
            length
        };
        Slice { length, repeat, turns: SLICE_TURNS }
    }

    /// Runs `first` and the tasks that are woken, in order. What is left goes behind the backlog.
    #[inline(never)]
    fn run_slice(&self, first: Runnable<T>, Slice { length, repeat, mut turns }: Slice) {
        let (mut task, start) = (first.task, self.mark());
        let mut chain_start = start;
        let outcome = loop {
            let outcome = self.run_turn(task);
            let took = self.since(start).took;
            turns -= 1;
            if turns == 0 || took >= length {
                break outcome;
            }
            match outcome {
                Outcome::Idle => {}
                Outcome::Again if took < repeat && !self.queue().has_woken() => continue,
                Outcome::Again => self.requeue(task),
                Outcome::Behind { .. } => break outcome,
            }
            // In a long slice, each task and those that it wakes have an ordinary one.
            if self.since(chain_start).took >= SLICE {
                chain_start = self.mark();
                self.queue().clear_slot();
            }
            let Some(woken) = self.queue().pop_woken() else { break Outcome::Idle };
            if took >= repeat && std::ptr::eq(woken, first.task) {
                self.queue().push_back(Runnable::new(woken, self.meter.lap_start()));
                break Outcome::Idle;
            }
            task = woken;
        };
        let now = self.meter.lap_start();
        // The end of a sleep is like an event, unless sleepers are taking workers from the others.
        if !(self.meter.has_slept_since(start.at) && self.scheduler.idle.has_spare_worker()) {
            self.queue().end_slice(now);
        }
        match outcome {
            Outcome::Idle => {}
            Outcome::Again => self.requeue(task),
            Outcome::Behind { read, unread } => {
                let ran =
                    if std::ptr::eq(task, first.task) { first } else { Runnable::new(task, first.since) };
                let turn =
                    Shortfall { read, unread, took: now.wrapping_sub(self.turn_start.get()), ended: now };
                let Scheduler { global, idle, .. } = self.scheduler;
                let is_served =
                    self.catch_up.are_others_served((global.waiting() > 0).then(|| global.oldest()), now);
                let Some(runnable) =
                    self.catch_up.grant(ran, turn, if is_served { idle.capacity() } else { 0 })
                else {
                    return self.requeue(task);
                };
                if self.catch_up.is_dedicated() {
                    self.queue().flush(global, now);
                }
                self.queue().push_front(runnable);
            }
        }
    }

    #[inline]
    fn requeue(&self, task: &'static T) {
        self.requeued_at.set(self.meter.lap_start());
        self.queue().push_back(Runnable::new(task, self.meter.lap_start()));
    }
}
