//! The last chance for log lines and socket data, before the process ends.

use crate::base::text::complain;
use crate::net::requests;
use crate::service::{loan, log, registry};
use std::time::{Duration, Instant};

/// How long the end waits for a logger that reads nothing, or for peers that take nothing.
pub const GRACE: Duration = Duration::from_millis(900);
const RECHECK: Duration = Duration::from_millis(2);

/// Runs the logger on a thread of its own, for when the workers are stuck or have not started.
/// The logger may block too, and that thread can be left behind.
pub fn help_logger() {
    if let Some(logger) = log::logger().and_then(registry::grab).filter(|logger| logger.is_queued()) {
        // Without the thread, the workers still have their chance.
        let _ = super::start::spawn("skynet-logger".into(), move || loan::dispatch_all(logger.context()));
    }
}

/// Waits until the logger has read what is in its mailbox now, for as long as it keeps reading
/// and at most until `deadline`. Lines that are left behind are counted on stderr.
pub fn log(deadline: Instant) {
    let finished = log::bookmark();
    // Without a reference, which would keep a logger that exits from passing the bookmark.
    let Some(logger) = log::logger().and_then(registry::peek) else {
        return;
    };
    let (mut progress, mut patience) = (logger.dispatched_messages(), Instant::now() + GRACE);
    while !finished() {
        if Instant::now() >= deadline.min(patience) {
            let lines = logger.waiting_messages().saturating_sub(1);
            return complain(format!("error: The logger did not finish; it had {lines} more lines to read"));
        }
        help_logger();
        std::thread::sleep(RECHECK);
        if std::mem::replace(&mut progress, logger.dispatched_messages()) != progress {
            patience = Instant::now() + GRACE;
        }
    }
}

/// Waits until no socket has data to send. `poll` runs between looks.
pub fn sockets(deadline: Instant, poll: impl Fn()) {
    while requests::has_unsent() && Instant::now() < deadline {
        poll();
        std::thread::sleep(RECHECK);
    }
}
