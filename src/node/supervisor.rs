//! The thread that answers signals and reports stalls. It works while every worker is stuck, and
//! while the main thread is still in the bootstrap service's `_init`.

use super::settings::Extras;
use super::stalls::Stalls;
use super::{ending, flush, threads};
use crate::base::clock::{self, MILLISECOND, SECOND};
use crate::base::processors;
use crate::memory::{CurrentHandle, SUPERVISOR_THREAD, huge_pages};
use crate::service::dispatch::SCHEDULER;
use crate::service::message::PTYPE_SYSTEM;
use crate::service::worker_status::WorkerStatus;
use crate::service::{Message, log, send};
use crate::timer;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{self, Errno};
use std::os::fd::OwnedFd;
use std::time::Duration;

/// How often the affinity mask and the quota are read. As in Go.
const PROCESSORS_CHECK: u64 = SECOND;
/// A stall is timed to a tenth of what is allowed, within these bounds.
const SHORTEST_TICK: u64 = 5 * MILLISECOND;
const LONGEST_TICK: u64 = 500 * MILLISECOND;

pub fn supervise(signal_pipe: OwnedFd, statuses: &'static [WorkerStatus], extras: &Extras) {
    CurrentHandle::set(SUPERVISOR_THREAD);
    let mut stalls = Stalls::new(statuses, extras.stall_threshold);
    let allowed = extras.stall_threshold.min(extras.stop_timeout).as_nanos() as u64;
    let tick = (allowed / 10).clamp(SHORTEST_TICK, LONGEST_TICK);
    let (mut looked_at, mut unchecked, mut stepped_back) = (clock::real_uptime(), 0, 0);
    loop {
        match next_signal(&signal_pipe, (looked_at + tick).saturating_sub(clock::real_uptime())) {
            None => {}
            // The logger takes this as the word to reopen its file.
            Some(libc::SIGHUP) => {
                drop(send::post(log::logger().unwrap_or(0), Message::empty(PTYPE_SYSTEM, 0, 0)))
            }
            Some(signal) => ending::on_signal(signal),
        }
        ending::check_boot();
        let now = clock::real_uptime();
        if now < looked_at + tick {
            continue;
        }
        // If we overslept, the whole process was stopped, and that time is nobody's stall.
        let passed = (now - std::mem::replace(&mut looked_at, now)).min(2 * tick);
        unchecked += passed;
        if unchecked >= PROCESSORS_CHECK && extras.processors.is_none() {
            unchecked = 0;
            SCHEDULER.set_processors(processors::count());
        }
        if stalls.look(Duration::from_nanos(passed)) {
            flush::help_logger();
        }
        timer::check_alarm();
        // Without the thread the heap stays on small pages.
        let _ = huge_pages::due_pass().map(|pass| threads::spawn("skynet-memory", pass));
        let total = clock::stepped_back();
        if let step @ 1.. = total - std::mem::replace(&mut stepped_back, total) {
            let seconds = step as f64 / SECOND as f64;
            log::line(0, format!("The clock stepped back by {seconds:.2} s; skynet_now goes on as it was"));
        }
    }
}

fn next_signal(pipe: &OwnedFd, patience: u64) -> Option<i32> {
    let patience = Timespec::try_from(Duration::from_nanos(patience)).ok();
    // However the wait ends, the read tells whether there was a signal.
    let _ = poll(&mut [PollFd::new(pipe, PollFlags::IN)], patience.as_ref());
    let mut signal = [0];
    match io::read(pipe, &mut signal) {
        Ok(1) => Some(signal[0].into()),
        Err(Errno::AGAIN | Errno::INTR) => None,
        _ => panic!("the signal pipe was closed by other code"),
    }
}
