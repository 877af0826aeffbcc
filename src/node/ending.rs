//! The ways a node ends: ABORT, a signal, and a graceful stop that finishes or fails.

use super::{daemon, events, flush, signals, trace};
use crate::base::text::{complain, join};
use crate::service::dispatch::{self, SCHEDULER};
use crate::service::{Context, harbor, lifecycle, log, registry, stop};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// Services that a last report names. The rest are counted.
const MOST_NAMED: usize = 100;

/// Everyone who asked to be waited for has exited, so the others get only a moment.
static STOPPED: AtomicBool = AtomicBool::new(false);

/// Returns only if there are services to wait for.
pub fn on_signal(signal: i32) {
    match stop::tell_all() {
        0 => {
            flush_everything();
            signals::die_of(signal)
        }
        count => log::line(0, format!("Stopping: waiting for {count} ONSTOP services to exit")),
    }
}

pub fn stop_has_finished() {
    if !STOPPED.swap(true, Relaxed) {
        // The services' `_release` functions may take long, and the supervisor has to go on.
        if super::start::spawn("skynet-stop".into(), lifecycle::abort).is_err() {
            lifecycle::abort();
        }
    }
}

pub fn stop_has_failed() -> ! {
    name_stragglers("Stop failed", stop::still_running());
    flush_everything();
    daemon::remove_own_pidfile();
    signals::exit_at_once(1)
}

/// ABORT has run out of time while the main thread is still in the bootstrap service's `_init`.
pub fn abandon_boot() -> ! {
    complain("error: Ending after stop_timeout; the bootstrap service's _init is still running");
    flush_everything();
    daemon::remove_own_pidfile();
    signals::exit_at_once(0)
}

fn flush_everything() {
    let deadline = Instant::now() + flush::GRACE;
    flush::log(deadline);
    flush::sockets(deadline, || {});
    trace::finish(deadline);
}

/// On stderr too: the logger may be one of them.
fn name_stragglers(occasion: &str, services: Vec<&'static Context>) {
    let mut names: Vec<_> = services.iter().take(MOST_NAMED).map(|service| service.describe()).collect();
    names.extend(
        services
            .get(MOST_NAMED..)
            .filter(|rest| !rest.is_empty())
            .map(|rest| format!("{} more", rest.len()).into()),
    );
    let line = join!("error: ", occasion, "; still running: ", names.join(&b", "[..]));
    if logger_lives() {
        log::line(0, &line);
    }
    complain(line);
}

fn logger_lives() -> bool {
    log::logger().and_then(registry::grab).is_some()
}

/// Waits for the node to be told to end, then for its services, its log and its sockets.
pub fn wait(stop_timeout: Duration, threads: Vec<JoinHandle<()>>) {
    registry::wait_for_the_end();
    let deadline = Instant::now() + stop_timeout;
    let (patience, occasion) = match STOPPED.load(Relaxed) {
        true => (Instant::now() + flush::GRACE, "Ending"),
        false => (deadline, "Ending after stop_timeout"),
    };
    // Once only the logger is left it is dismissed, but if it died early the last one is another.
    let finished = registry::wait_until_at_most(1, patience)
        && (logger_lives() || registry::wait_until_at_most(0, patience));
    if !finished {
        name_stragglers(
            occasion,
            dispatch::workers().iter().filter_map(|worker| Some(worker.activity()?.context)).collect(),
        );
        lifecycle::dismiss_logger();
    }
    flush::log(deadline.max(Instant::now() + flush::GRACE));
    let deadline = Instant::now() + flush::GRACE;
    trace::finish(deadline);
    if !(finished && registry::wait_until_at_most(0, deadline)) {
        // A stuck worker cannot be joined, and may yet use the harbor or a socket.
        return flush::sockets(deadline, || {});
    }
    SCHEDULER.stop();
    for thread in threads {
        thread.join().expect("a panic aborts the process");
    }
    harbor::stop();
    events::close_sockets();
}
