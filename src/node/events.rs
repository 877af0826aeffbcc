//! Sockets and timers as the scheduler sees them: one thing to wait for.

use crate::memory::{CurrentHandle, SOCKET_THREAD};
use crate::net::poller::{self, Event};
use crate::net::requests;
use crate::sched::Events;
use crate::timer;
use rustix::event::Timespec;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

pub struct SocketsAndTimers;

static STOP_POLLING: AtomicBool = AtomicBool::new(false);

impl Events for SocketsAndTimers {
    fn collect(&self, timeout: Option<Duration>) {
        poller::collect(timeout.and_then(|timeout| Timespec::try_from(timeout).ok()).as_ref());
    }

    fn has_collected(&self) -> bool {
        poller::has_collected()
    }

    fn deliver_next(&self) -> bool {
        if !poller::has_collected() {
            return false;
        }
        // Socket data is not billed to whichever service this thread ran last.
        let previous = CurrentHandle::get();
        CurrentHandle::set(SOCKET_THREAD);
        // The alarm may be far down the list, or not yet on it.
        let delivered =
            (timer::is_due() && timer::try_expire()) || poller::next_event().map(deliver).is_some();
        CurrentHandle::set(previous);
        delivered
    }

    fn interrupt(&self) {
        poller::interrupt();
    }
}

fn deliver(event: Event) {
    match event {
        Event::Alarm => drop(timer::try_expire()),
        Event::Socket(id, flags) => requests::serve(id, flags),
    }
}

/// One round for a program that has its own socket thread. False once told to stop.
pub fn poll_sockets() -> bool {
    if !STOP_POLLING.load(SeqCst) {
        poll(None);
    }
    !STOP_POLLING.swap(false, SeqCst)
}

pub(super) fn poll(timeout: Option<Duration>) {
    SocketsAndTimers.collect(timeout);
    while SocketsAndTimers.deliver_next() {}
}

pub fn stop_polling() {
    STOP_POLLING.store(true, SeqCst);
    poller::interrupt();
}
