//! The thread that answers signals and looks for endless loops. It works while every worker is
//! stuck, and while the main thread is still in the bootstrap service's `_init`.

use super::{flush, signals};
use crate::memory::{CurrentHandle, MONITOR_THREAD};
use crate::service::message::PTYPE_SYSTEM;
use crate::service::monitor::Monitor;
use crate::service::{Message, log, send};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

/// As in skynet.
const ENDLESS_CHECK: Duration = Duration::from_secs(5);

pub fn supervise(signal_pipe: OwnedFd, monitors: &[Monitor]) {
    CurrentHandle::set(MONITOR_THREAD);
    let mut next_check = Instant::now() + ENDLESS_CHECK;
    loop {
        let wait = Timespec::try_from(next_check.saturating_duration_since(Instant::now())).ok();
        // However the wait ends, the read below tells whether there was a signal.
        let _ = poll(&mut [PollFd::new(&signal_pipe, PollFlags::IN)], wait.as_ref());
        let mut signal = [0];
        match rustix::io::read(&signal_pipe, &mut signal) {
            Ok(1) => on_signal(signal[0].into()),
            Err(rustix::io::Errno::AGAIN | rustix::io::Errno::INTR) => {}
            _ => panic!("the signal pipe was closed by other code"),
        }
        if Instant::now() >= next_check {
            monitors.iter().for_each(Monitor::check);
            next_check = Instant::now() + ENDLESS_CHECK;
        }
    }
}

fn on_signal(signal: i32) {
    if signal == libc::SIGHUP {
        // The logger takes this as the word to reopen its file.
        let _ = send::post(log::logger().unwrap_or(0), Message::empty(PTYPE_SYSTEM, 0, 0));
        return;
    }
    let deadline = Instant::now() + flush::GRACE;
    flush::log(deadline);
    flush::sockets(deadline, || {});
    signals::die_of(signal)
}
