//! The thread that answers signals and reports stalls. It works while every worker is stuck, and
//! while the main thread is still in the bootstrap service's `_init`.

use super::settings::Extras;
use super::stalls::Stalls;
use super::{ending, flush, start};
use crate::memory::{CurrentHandle, MONITOR_THREAD};
use crate::service::message::PTYPE_SYSTEM;
use crate::service::monitor::Monitor;
use crate::service::{Message, log, registry, send, stop};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{self, Errno};
use std::os::fd::OwnedFd;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// As in skynet.
const ENDLESS_CHECK: Duration = Duration::from_secs(5);
/// A stall is timed to a tenth of its threshold, within these bounds.
const SHORTEST_TICK: Duration = Duration::from_millis(5);
const LONGEST_TICK: Duration = Duration::from_millis(500);

pub fn supervise(signal_pipe: OwnedFd, monitors: &'static [Monitor], extras: &Extras) {
    CurrentHandle::set(MONITOR_THREAD);
    let mut stalls = Stalls::new(monitors, extras.stall_threshold);
    let mut tick = (extras.stall_threshold / 10).clamp(SHORTEST_TICK, LONGEST_TICK);
    let (mut looked, mut unchecked) = (Instant::now(), Duration::ZERO);
    let (mut stop_deadline, mut aborted_at) = (None, None);
    loop {
        let overdue = match next_signal(&signal_pipe, tick.saturating_sub(looked.elapsed())) {
            None => stop_deadline.is_some_and(|deadline| Instant::now() >= deadline),
            Some(libc::SIGHUP) => {
                // The logger takes this as the word to reopen its file.
                let _ = send::post(log::logger().unwrap_or(0), Message::empty(PTYPE_SYSTEM, 0, 0));
                false
            }
            Some(_) if stop_deadline.is_some() => true,
            Some(signal) => {
                ending::on_signal(signal);
                (stop_deadline, tick) = (Some(Instant::now() + extras.stop_timeout), SHORTEST_TICK);
                false
            }
        };
        if stop_deadline.is_some() && stop::all_have_exited() {
            ending::stop_has_finished();
        } else if overdue {
            ending::stop_has_failed();
        }

        if !start::BOOTED.load(Relaxed)
            && registry::is_closed()
            && aborted_at.get_or_insert_with(Instant::now).elapsed() >= extras.stop_timeout
        {
            ending::abandon_boot();
        }

        if looked.elapsed() >= tick {
            // If we overslept, the whole process was stopped, and that time is nobody's stall.
            let passed = std::mem::replace(&mut looked, Instant::now()).elapsed().min(2 * tick);
            unchecked += passed;
            if unchecked >= ENDLESS_CHECK {
                unchecked = Duration::ZERO;
                monitors.iter().for_each(Monitor::check);
            }
            if stalls.look(passed) {
                flush::help_logger();
            }
        }
    }
}

fn next_signal(pipe: &OwnedFd, patience: Duration) -> Option<i32> {
    // However the wait ends, the read tells whether there was a signal.
    let _ = poll(&mut [PollFd::new(pipe, PollFlags::IN)], Timespec::try_from(patience).ok().as_ref());
    let mut signal = [0];
    match io::read(pipe, &mut signal) {
        Ok(1) => Some(signal[0].into()),
        Err(Errno::AGAIN | Errno::INTR) => None,
        _ => panic!("the signal pipe was closed by other code"),
    }
}
