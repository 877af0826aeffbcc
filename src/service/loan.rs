//! Mailboxes in other hands than a worker's: skynet's queue API, for programs that drive the core
//! with their own threads. These are the scheduler's own mailboxes and run queues.

use super::dispatch::{SCHEDULER, apply};
use super::registry::{self, UNLISTED};
use super::worker_status::WorkerStatus;
use super::{Context, Message, lifecycle};
use crate::memory::CurrentHandle;
use crate::sched::Action;
use std::time::{Duration, Instant};

/// Borrows a runnable mailbox. No worker runs it until it is given back or found empty.
pub fn borrow() -> Option<&'static Context> {
    std::iter::from_fn(|| SCHEDULER.take_any()).find(|context| context.mailbox.lend())
}

pub fn give_back(context: &'static Context) {
    requeue(context, context.mailbox.give_back());
}

/// Like `apply`, but to the back of the shared queue, where the next `borrow` finds it last.
fn requeue(context: &'static Context, action: Action) {
    match action {
        Action::Schedule => SCHEDULER.inject(context),
        action => apply(context, action),
    }
}

/// Serves a borrowed mailbox: one message if `weight` is negative, else the backlog shifted right
/// by it. Returns the next mailbox to serve.
pub fn dispatch(
    status: &WorkerStatus,
    context: Option<&'static Context>,
    weight: i32,
) -> Option<&'static Context> {
    let context = context.or_else(borrow)?;
    let action = context.mailbox.begin_lent_turn().map(|turn| {
        let share = u32::try_from(weight).ok().and_then(|weight| turn.rest.len().checked_shr(weight));
        context.serve_externally(turn, status, share.unwrap_or(1))
    });
    requeue(context, action.unwrap_or_else(|action| action));
    borrow()
}

/// Reads all of a service's mail on this thread. Does nothing while a worker runs the service.
pub fn dispatch_all(context: &'static Context) {
    let caller = CurrentHandle::get();
    let mut action = Action::Schedule;
    while action == Action::Schedule {
        let serve = |turn| context.serve_externally(turn, &WorkerStatus::default(), usize::MAX);
        action = context.mailbox.begin_lent_turn().map_or_else(|action| action, serve);
    }
    apply(context, action);
    CurrentHandle::set(caller);
}

/// Stops a service for good, for a crash report. A turn that is running gets a moment to end.
pub fn freeze(handle: u32) -> Option<&'static Context> {
    /// Far longer than a turn, unless it is stuck or is the one that crashed.
    const PATIENCE: Duration = Duration::from_millis(500);

    let context = registry::peek(handle)?;
    // So that the turn ends after its current message.
    context.mark_retired();
    let deadline = Instant::now() + PATIENCE;
    while !context.mailbox.freeze() && Instant::now() < deadline {
        std::thread::yield_now();
    }
    Some(context)
}

pub fn peek(context: &Context, visit: impl FnMut(&Message)) {
    context.mailbox.for_each(visit);
}

/// A mailbox with no service, already lent to the caller.
pub fn create(handle: u32) -> &'static Context {
    let context = registry::unlisted(handle);
    context.mailbox.lend_first_turn();
    context
}

/// Finding the mailbox empty ends the loan.
pub fn pop(context: &'static Context) -> Option<Message> {
    loop {
        match context.mailbox.pop() {
            Ok(message) if context.leave_mailbox(&message) => return Some(message),
            Ok(_) => {}
            Err(action) => {
                requeue(context, action);
                return None;
            }
        }
    }
}

pub fn overload(context: &Context) -> Option<usize> {
    context.mailbox.overload()
}

/// Lets [`release`] go ahead. For a service's mailbox, that means retiring the service.
pub fn mark_release(context: &'static Context) {
    if context.is_service() {
        lifecycle::retire(context.handle());
    } else {
        context.mark_retired();
        requeue(context, context.mailbox.wake());
    }
}

/// Passes each message of a marked mailbox to `drop` and frees it. An unmarked one is given back.
pub fn release(context: &'static Context, mut drop: impl FnMut(Message)) {
    if !context.is_retired() {
        return give_back(context);
    }
    // Our own reference keeps the context from being reused when the loan ends.
    lifecycle::hold(context);
    std::iter::from_fn(|| pop(context)).for_each(&mut drop);
    context.mailbox.close(UNLISTED).inspect(|&action| apply(context, action));
    lifecycle::release(context);
}
