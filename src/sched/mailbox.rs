//! One service's queue of messages, its run state and its lifetime, under one lock.
//!
//! Protocol:
//! - A push succeeds only if it names the mailbox's current address. Closing clears the address,
//!   so each message is either refused, or is in the queue for a turn or for [`Mailbox::drain`].
//!   The same check makes a stale reference to a reused mailbox harmless.
//! - The push that finds the mailbox `Idle` makes it `Queued`, and its caller puts it in a run
//!   queue. A turn begins only from `Queued`, so there is one at a time, and a run queue entry
//!   that was taken twice, or is left from an earlier life, is skipped. The lock orders each turn
//!   after the one before.
//! - The open address, each outside reference (`holds` counts those two), and a turn or a loan keep
//!   the service alive. Whoever ends the last of them is told so, once, and cleans up.
//! - A running turn may be barred from having a successor. If a bar is left when it ends, the mailbox
//!   is `Barred`: it takes messages and asks for no turn. Whoever lifts the last bar ends the turn
//!   again, and so schedules what has arrived. `Barred` keeps nothing alive, so an exit does not wait.

use crate::base::fifo::{Chain, Fifo};
use crate::base::spin::{Guard, SpinLock};
use std::hint::cold_path;
use std::mem;

/// The backlog that first counts as overload, as in skynet. It doubles with each report.
const OVERLOAD: usize = 1024;

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Idle,
    Queued,
    Running,
    /// Out of the run queues, in the hands of a program that drives the core itself.
    Lent,
    /// Out of the run queues until its bars are lifted.
    Barred,
}

struct Inner<M> {
    /// 0 when closed.
    address: u32,
    holds: u32,
    /// Never 0 when closed, so that the end of an ordinary turn makes one test for both.
    bars: u16,
    state: State,
    overload_doublings: u8,
    messages: Fifo<M>,
}

pub struct Mailbox<M>(SpinLock<Inner<M>>);

/// Everything that was waiting when a turn began.
pub struct Turn<M> {
    pub first: M,
    pub rest: Chain<M>,
    /// The backlog, if it has grown enough to be reported.
    pub overload: Option<usize>,
}

/// What the caller must do next.
#[must_use]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Nothing,
    Schedule,
    CleanUp,
}

impl<M> Default for Mailbox<M> {
    fn default() -> Self {
        Self(SpinLock::new(Inner {
            address: 0,
            holds: 0,
            bars: 1,
            state: State::Idle,
            overload_doublings: 0,
            messages: Fifo::default(),
        }))
    }
}

impl<M> Inner<M> {
    #[inline(always)]
    fn wake(&mut self) -> Action {
        if self.state == State::Idle {
            self.state = State::Queued;
            Action::Schedule
        } else {
            Action::Nothing
        }
    }

    #[inline(always)]
    fn unclaim(&mut self) -> Action {
        if self.bars != 0 {
            cold_path();
            if self.address != 0 {
                self.state = State::Barred;
                return Action::Nothing;
            }
        } else if !self.messages.is_empty() {
            self.state = State::Queued;
            return Action::Schedule;
        }
        (self.state, self.overload_doublings) = (State::Idle, 0);
        if self.bars != 0 { self.after_letting_go() } else { Action::Nothing }
    }

    fn end_loan(&mut self) -> Action {
        if self.state != State::Lent {
            return Action::Nothing;
        }
        self.state = State::Idle;
        self.after_letting_go()
    }

    fn release(&mut self) -> Action {
        self.holds -= 1;
        self.after_letting_go()
    }

    #[inline(always)]
    fn is_alive(&self) -> bool {
        self.holds > 0 || matches!(self.state, State::Running | State::Lent)
    }

    #[inline(always)]
    fn after_letting_go(&self) -> Action {
        if self.is_alive() { Action::Nothing } else { Action::CleanUp }
    }

    /// Begins a turn if the mailbox is `Queued` and open, and has something to read.
    #[inline(always)]
    fn take(&mut self) -> Option<Turn<M>> {
        if self.state != State::Queued {
            return None;
        }
        let taken = if self.address == 0 { None } else { self.messages.take() };
        let Some((first, rest)) = taken else {
            self.state = State::Idle;
            return None;
        };
        self.state = State::Running;
        Some(Turn { overload: self.overload(rest.len()), first, rest })
    }

    #[inline(always)]
    fn overload(&mut self, backlog: usize) -> Option<usize> {
        if backlog <= OVERLOAD || backlog <= OVERLOAD << self.overload_doublings {
            return None;
        }
        self.overload_doublings = backlog.div_ceil(OVERLOAD).next_power_of_two().ilog2() as u8;
        Some(backlog)
    }
}

impl<M> Mailbox<M> {
    /// Starts a new life, inside a turn: nothing runs until the caller ends it.
    pub fn open(&self, address: u32) {
        let mut inner = self.0.lock();
        inner.address = address;
        inner.holds = 1;
        inner.bars = 0;
        inner.state = State::Running;
    }

    /// Refuses further messages. `None` if `address` is not the current one.
    pub fn close(&self, address: u32) -> Option<Action> {
        let mut inner = self.lock_at(address)?;
        inner.address = 0;
        inner.bars = 1;
        Some(inner.release())
    }

    /// `None` if `address` is not the current one.
    #[inline(always)]
    fn lock_at(&self, address: u32) -> Option<Guard<'_, Inner<M>>> {
        Some(self.0.lock()).filter(|inner| inner.address == address && address != 0)
    }

    #[inline(always)]
    pub fn push(&self, address: u32, message: M) -> Result<Action, M> {
        self.push_with(address, message, || {})
    }

    /// `accepted` runs before anyone can take the message.
    #[inline(always)]
    pub fn push_with(&self, address: u32, message: M, accepted: impl FnOnce()) -> Result<Action, M> {
        let Some(mut inner) = self.lock_at(address) else {
            return Err(message);
        };
        accepted();
        inner.messages.push(message);
        Ok(inner.wake())
    }

    #[inline(always)]
    pub fn push_all<I: Iterator<Item = M>>(&self, address: u32, messages: I) -> Result<Action, I> {
        let Some(mut inner) = self.lock_at(address) else {
            return Err(messages);
        };
        messages.for_each(|message| inner.messages.push(message));
        Ok(inner.wake())
    }

    /// Pushes through a reference that the caller holds, open or not.
    pub fn push_held(&self, message: M) -> Action {
        let mut inner = self.0.lock();
        inner.messages.push(message);
        inner.wake()
    }

    #[inline(always)]
    pub fn begin_turn(&self) -> Option<Turn<M>> {
        self.0.lock().take()
    }

    /// `unread` goes back in front of what arrived meanwhile.
    #[inline(always)]
    pub fn end_turn(&self, unread: Chain<M>) -> Action {
        let mut inner = self.0.lock();
        if !unread.is_empty() {
            inner.messages.prepend(unread);
        }
        inner.unclaim()
    }

    /// Lets no turn follow the running one until [`Self::lift_bar`]. False if none is running.
    pub fn bar(&self, address: u32) -> bool {
        let running = self.lock_at(address).filter(|inner| inner.state == State::Running);
        running.filter(|inner| inner.bars < u16::MAX).map(|mut inner| inner.bars += 1).is_some()
    }

    /// Call once for each bar. It never asks for a clean-up.
    pub fn lift_bar(&self, address: u32) -> Action {
        let Some(mut inner) = self.lock_at(address) else {
            return Action::Nothing;
        };
        inner.bars = inner.bars.saturating_sub(1);
        if inner.state == State::Barred { inner.unclaim() } else { Action::Nothing }
    }

    /// Takes a reference, if `address` is the current one.
    pub fn hold_at(&self, address: u32) -> bool {
        self.lock_at(address).map(|mut inner| inner.holds += 1).is_some()
    }

    /// Adds a reference to those that exist. During the clean-up there are none to add to.
    pub fn hold(&self) {
        let mut inner = self.0.lock();
        inner.holds += u32::from(inner.is_alive());
    }

    /// `None` if no reference is out: only closing may drop the hold of the open address.
    pub fn release(&self) -> Option<Action> {
        let mut inner = self.0.lock();
        (inner.holds > u32::from(inner.address != 0)).then(|| inner.release())
    }

    /// Everything that is left, for the clean-up.
    pub fn drain(&self) -> Fifo<M> {
        let mut inner = self.0.lock();
        inner.state = State::Idle;
        mem::take(&mut inner.messages)
    }

    pub fn is_queued(&self) -> bool {
        self.0.lock().state == State::Queued
    }

    /// Nothing is waiting, and no turn is running.
    pub fn is_idle(&self) -> bool {
        self.0.lock().state == State::Idle
    }

    /// Messages waiting, apart from those that a turn has taken.
    pub fn len(&self) -> usize {
        self.0.lock().messages.len()
    }
}

/// For a program that takes mailboxes from the run queues and serves them itself.
impl<M> Mailbox<M> {
    pub fn lend(&self) -> bool {
        let mut inner = self.0.lock();
        let lent = inner.state == State::Queued && inner.address != 0;
        if lent {
            inner.state = State::Lent;
        }
        lent
    }

    /// Makes the turn that [`Self::open`] began a loan.
    pub fn lend_first_turn(&self) {
        self.0.lock().state = State::Lent;
    }

    /// Ends a loan, if there is one, and begins a turn if it can.
    pub fn begin_lent_turn(&self) -> Result<Turn<M>, Action> {
        let mut inner = self.0.lock();
        if inner.end_loan() == Action::CleanUp {
            return Err(Action::CleanUp);
        }
        // Nobody is told to schedule it, since the turn is taken here.
        let _ = inner.wake();
        inner.take().ok_or(Action::Nothing)
    }

    /// Takes one message. Finding none ends a loan.
    pub fn pop(&self) -> Result<M, Action> {
        let mut inner = self.0.lock();
        inner.messages.pop().ok_or_else(|| match inner.state {
            State::Lent => inner.unclaim(),
            _ => Action::Nothing,
        })
    }

    /// Ends a loan, if there is one, and asks for a turn even with nothing waiting.
    pub fn give_back(&self) -> Action {
        let mut inner = self.0.lock();
        if inner.end_loan() == Action::CleanUp { Action::CleanUp } else { inner.wake() }
    }

    /// Keeps any further turn from starting, for good. False while one is running.
    pub fn freeze(&self) -> bool {
        let mut inner = self.0.lock();
        let running = inner.state == State::Running;
        if !running {
            inner.state = State::Running;
        }
        !running
    }

    pub fn for_each(&self, visit: impl FnMut(&M)) {
        self.0.lock().messages.for_each(visit);
    }

    /// Asks for a turn, unless the mailbox is lent or has one coming.
    pub fn wake(&self) -> Action {
        self.0.lock().wake()
    }

    /// The backlog, once each time it has grown enough to be reported.
    pub fn overload(&self) -> Option<usize> {
        let mut inner = self.0.lock();
        let backlog = inner.messages.len();
        inner.overload(backlog)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    fn started() -> Mailbox<usize> {
        let mailbox = Mailbox::default();
        mailbox.open(7);
        assert_eq!(mailbox.end_turn(Chain::default()), Action::Nothing);
        mailbox
    }

    #[test]
    fn unread_messages_keep_their_place() {
        let mailbox = started();
        assert_eq!(mailbox.push(7, 0), Ok(Action::Schedule));
        assert_eq!(mailbox.push(7, 1), Ok(Action::Nothing));
        let turn = mailbox.begin_turn().unwrap();
        assert!(mailbox.begin_turn().is_none());
        assert_eq!(turn.first, 0);
        assert_eq!(mailbox.push(7, 2), Ok(Action::Nothing));
        assert_eq!(mailbox.end_turn(turn.rest), Action::Schedule);
        let mut turn = mailbox.begin_turn().unwrap();
        assert_eq!((turn.first, turn.rest.pop()), (1, Some(2)));
    }

    #[test]
    fn a_turn_follows_only_when_every_bar_is_lifted() {
        let mailbox = Mailbox::default();
        mailbox.open(7);
        assert!(mailbox.bar(7) && mailbox.bar(7));
        assert_eq!(mailbox.end_turn(Chain::default()), Action::Nothing);
        assert_eq!(mailbox.push(7, 0), Ok(Action::Nothing));
        assert_eq!([mailbox.lift_bar(7), mailbox.lift_bar(7)], [Action::Nothing, Action::Schedule]);
        assert!(!mailbox.bar(7));
    }

    #[test]
    fn overload_is_reported_at_each_doubling_and_resets_when_empty() {
        let mailbox = started();
        let report_at = |len: usize, keep: bool| {
            (mailbox.len()..len).for_each(|n| assert!(mailbox.push(7, n).is_ok()));
            let turn = mailbox.begin_turn().unwrap();
            let _ = mailbox.end_turn(if keep { turn.rest } else { Chain::default() });
            turn.overload
        };
        assert_eq!(report_at(1025, true), None);
        assert_eq!(report_at(1026, true), Some(1025));
        assert_eq!(report_at(2049, true), None);
        assert_eq!(report_at(5000, false), Some(4999));
        assert_eq!(report_at(1026, true), Some(1025));
    }
}
