//! Sockets and timers as the scheduler sees them: one thing to wait for.

use crate::memory::{CurrentHandle, SOCKET_THREAD};
use crate::net::poller;
use crate::sched::Events;
use crate::timer;
use rustix::event::Timespec;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

pub struct SocketsAndTimers;

static STOP_POLLING: AtomicBool = AtomicBool::new(false);

impl Events for SocketsAndTimers {
    fn wait(&self, block: bool) -> bool {
        poller::wait((!block).then_some(&Timespec::default()))
    }

    fn deliver(&self) {
        // Socket data is not billed to whichever service this thread ran last.
        let previous = CurrentHandle::get();
        CurrentHandle::set(SOCKET_THREAD);
        if poller::deliver() {
            timer::expire();
        }
        CurrentHandle::set(previous);
    }

    fn interrupt(&self) {
        poller::interrupt();
    }
}

/// One round for a program that has its own socket thread. False once told to stop.
pub fn poll_sockets() -> bool {
    if !STOP_POLLING.load(SeqCst) && SocketsAndTimers.wait(true) {
        SocketsAndTimers.deliver();
    }
    !STOP_POLLING.swap(false, SeqCst)
}

pub(super) fn poll_once() {
    if SocketsAndTimers.wait(false) {
        SocketsAndTimers.deliver();
    }
}

pub fn stop_polling() {
    STOP_POLLING.store(true, SeqCst);
    poller::interrupt();
}
