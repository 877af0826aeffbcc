//! The ways a node ends: ABORT, a signal, a graceful stop, and a module's call of `exit`.

use super::{daemon, deadline, flush, graceful, report, signals, threads};
use crate::base::clock::{self, SECOND};
use crate::base::text::join;
use crate::net::requests;
use crate::service::dispatch::SCHEDULER;
use crate::service::{harbor, lifecycle, log, registry, stop};
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::thread::JoinHandle;

/// A wrapper may pass on the SIGINT that the terminal has also sent us, well within this.
const SECOND_SIGINT: u64 = SECOND;
const FAILURE: i32 = 1;

/// Nothing is left for [`on_exit`] to flush.
static FLUSHED: AtomicBool = AtomicBool::new(false);

/// The part of SIGTERM and SIGINT that runs in the handler, so it must not lock or allocate. True for
/// the first of them.
pub fn note_signal(signal: i32) -> bool {
    static SIGNALLED: AtomicBool = AtomicBool::new(false);
    static FIRST_SIGINT: AtomicU64 = AtomicU64::new(u64::MAX);
    let now = clock::real_uptime();
    if signal == libc::SIGINT && now.saturating_sub(FIRST_SIGINT.fetch_min(now, SeqCst)) >= SECOND_SIGINT {
        deadline::force();
    }
    let is_first = !SIGNALLED.swap(true, SeqCst);
    if is_first {
        deadline::begin(-signal);
    }
    is_first
}

pub fn on_signal(signal: i32) {
    threads::spawn_or_run("skynet-stop", move || {
        if registry::is_closed() || stop::advance().is_none() {
            flush::everything();
            signals::end_process(-signal);
        }
        deadline::begin(FAILURE);
        if !graceful::run() {
            end_now(FAILURE);
        }
    });
}

pub fn abort(caller: u32) {
    if stop::phase().is_some() {
        return graceful::abort(caller);
    }
    deadline::begin(0);
    lifecycle::abort();
}

/// The start has failed, and its cause is in the logger's mailbox.
pub fn give_up() {
    deadline::begin(FAILURE);
    flush::everything();
    FLUSHED.store(true, SeqCst);
}

/// A module has called `exit`, as Lua's `os.exit` does, while the node runs.
pub extern "C" fn on_exit(status: i32, _: *mut c_void) {
    if signals::is_node_process() && !FLUSHED.swap(true, SeqCst) {
        // As the kernel cuts it. To the watchdog a negative status would be a signal.
        deadline::begin((status as u8).into());
        if stop::phase().is_some() {
            graceful::report_all_that_is_left("Stop cut short by a call of exit");
        }
        flush::everything();
    }
}

/// The main thread cannot end a node while it is still in the bootstrap service's `_init`.
pub fn check_boot() {
    if !flush::WORKERS_RUN.load(SeqCst) && registry::is_closed() && deadline::has_passed_by(0) {
        let cause = deadline::cause();
        report::cut_short(format!("Ending after {cause}; the bootstrap service's _init is still running"));
        end_now(status());
    }
}

fn end_now(status: i32) -> ! {
    flush::everything();
    daemon::remove_own_pidfile();
    signals::end_process(status)
}

/// For a program with its own threads, when it no longer polls.
pub fn close_sockets() {
    flush::sockets(true);
    requests::free_all();
}

/// ABORT ends with 0 whatever happens, as in skynet.
fn status() -> i32 {
    if stop::phase().is_some() && report::was_cut_short() { FAILURE } else { 0 }
}

/// Waits for the node to be told to end, then for its services, its sockets and its log. Returns
/// the exit status.
pub fn wait(threads: Vec<JoinHandle<()>>) -> i32 {
    registry::wait_for_the_end();
    if stop::phase().is_none() {
        deadline::begin(0);
    }
    let others = || registry::living().saturating_sub(log::living_logger().is_some().into());
    let released = deadline::wait_until(0, || others() == 0);
    if !released {
        let (cause, names) = (deadline::cause(), report::names(&lifecycle::unreleased()));
        let what = format!("Ending after {cause}; {} services are not released", others());
        report::cut_short(join!(what, "; still running: ", names));
    }
    if stop::phase().is_some() {
        graceful::explain_finalizers();
    }
    let logged = flush::everything();
    FLUSHED.store(true, SeqCst);
    lifecycle::dismiss_logger();
    // A stuck worker cannot be joined, and may yet use the harbor or a socket.
    if released && logged {
        if flush::wait_for_logger(|| registry::living() == 0) {
            SCHEDULER.stop();
            threads.into_iter().for_each(|thread| thread.join().expect("a panic aborts the process"));
            harbor::stop();
            requests::free_all();
        } else {
            report::cut_short("The logger's _release did not finish");
        }
    }
    status()
}
