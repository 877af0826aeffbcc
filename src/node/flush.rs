//! The last chance for socket data, a trace and log lines, before the process ends.

use super::{deadline, events, report, threads, trace};
use crate::base::clock::{self, SECOND};
use crate::base::text::{complain, join};
use crate::net::unsent::{Bytes, Left, STALLED, Unsent};
use crate::service::bookmark::Bookmark;
use crate::service::{loan, log, registry, stop};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// How long an ending waits for a logger, or a disk, that takes nothing. A graceful stop waits on.
const PATIENCE: u64 = SECOND;
/// In a graceful stop, a peer for which data is queued may pause for one part in this many of
/// `stop_timeout`. Guessed: it gets far longer than `STALLED`, and a dead one does not use it all up.
const PAUSE_SHARE: u64 = 2;
/// When the deadline has passed, the log gets most of what is left.
const DATA_OVERTIME: u64 = deadline::OVERTIME / 4;
const LOG_OVERTIME: u64 = deadline::OVERTIME * 3 / 4;

/// Until this is set nobody polls, and the main thread is busy launching and cannot end the node.
pub static WORKERS_RUN: AtomicBool = AtomicBool::new(false);

/// Whatever is left behind is reported. False if the logger did not finish.
pub fn everything() -> bool {
    sockets(!WORKERS_RUN.load(Relaxed));
    trace::end_early();
    if !wait_for_progress(DATA_OVERTIME, || trace::progress().map(|turns| (turns, patience(PATIENCE)))) {
        report::cut_short("The trace's file is not finished");
    }
    let Some(bookmark) = log::logger().and_then(Bookmark::place) else {
        return true;
    };
    wait_for_logger(|| bookmark.is_passed()) || {
        let lines = bookmark.unread();
        report::cut_short(format!("The logger did not finish; it had {lines} more lines to read"));
        false
    }
}

pub fn wait_for_logger(is_done: impl Fn() -> bool) -> bool {
    let lines = || log::living_logger().map_or(0, |logger| logger.dispatched_messages());
    wait_for_progress(LOG_OVERTIME, || (!is_done()).then(|| (lines(), patience(PATIENCE))))
}

/// Waits until what has been written so far has left. `poll` is for when nobody else is polling.
pub fn sockets(poll: bool) {
    let is_graceful = stop::phase().is_some();
    let (for_queued, for_kernel) = match is_graceful {
        true => (STALLED.max(deadline::stop_timeout() / PAUSE_SHARE), STALLED),
        // The kernel goes on with what it has taken, unless the peer sends something meanwhile.
        false => (STALLED, PATIENCE),
    };
    let mut unsent = Unsent::now();
    wait_for_progress(DATA_OVERTIME, || {
        if poll {
            events::poll(Some(Duration::ZERO));
        }
        let left = unsent.left();
        let Bytes { queued, in_kernel } = if is_graceful { left.for_live_peers } else { left.all };
        (queued + in_kernel > 0)
            .then_some((queued + in_kernel, if queued > 0 { for_queued } else { for_kernel }))
    });
    let Left { all: Bytes { queued, in_kernel }, sockets, .. } = unsent.left();
    let loss = format!("{queued} bytes were not sent, on {sockets} sockets");
    match (queued, is_graceful) {
        (0, _) => {}
        (_, true) => report::cut_short(loss),
        // As in skynet, ABORT sends the logger nothing.
        (_, false) => complain(join!("error: ", loss)),
    }
    if is_graceful && in_kernel > 0 {
        log::line(
            0,
            format!("Stopping: {in_kernel} bytes are left to the kernel, and may not reach their peers"),
        );
    }
}

fn patience(usual: u64) -> u64 {
    if stop::phase().is_some() { u64::MAX } else { usual }
}

/// `look` gives `None` when the work is done. Until then it gives a figure that changes while the
/// work goes on, and for how long that may stand still. False if the work is not done.
fn wait_for_progress(overtime: u64, mut look: impl FnMut() -> Option<(u64, u64)>) -> bool {
    let (mut last, mut moved_at, mut done) = (None, 0, false);
    deadline::wait_until(overtime, || {
        let Some((figure, patience)) = look() else {
            done = true;
            return true;
        };
        help_logger();
        if last.replace(figure) != Some(figure) {
            moved_at = clock::real_uptime();
        }
        clock::real_uptime().saturating_sub(moved_at) >= patience
    });
    done
}

/// Runs the logger on a thread of its own, for when the workers are stuck or have not started.
/// The logger may block too, and that thread can be left behind.
pub fn help_logger() {
    if let Some(logger) = log::logger().and_then(registry::grab).filter(|logger| logger.is_queued()) {
        // Without the thread, the workers still have their chance.
        let _ = threads::spawn("skynet-logger", move || loan::dispatch_all(logger.context()));
    }
}
