//! A node's life: boot, run, and end.

use super::events::{self, SocketsAndTimers};
use super::settings::{Basics, Checked, Extras};
use super::{daemon, flush, signals, supervisor};
use crate::base::text::{complain, join, split_at_any};
use crate::base::{clock, os};
use crate::memory::{CurrentHandle, MAIN_THREAD, heap};
use crate::net::{poller, requests};
use crate::sched;
use crate::service::dispatch::{self, SCHEDULER};
use crate::service::monitor::Monitor;
use crate::service::{harbor, lifecycle, log, module, names, registry};
use crate::timer;
use std::ffi::{CStr, CString};
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// The usual size for a pthread. Skynet's harbor service puts whole messages on the stack.
const USUAL_STACK: u64 = 8 << 20;

/// The first step for every program, whether the threads are ours or its own.
pub fn init() -> Checked<()> {
    CurrentHandle::set(MAIN_THREAD);
    clock::start_time();
    heap::serves_the_process().then_some(()).ok_or_else(|| {
        b"libskynet's malloc is not the one this process uses. Link the library into the program \
          ahead of any other allocator, or build it with ALLOC=system."
            .to_vec()
    })
}

/// Runs a node to its end. A failure to start comes back with its cause, if not yet logged.
pub fn run(basics: &Basics, extras: &Extras) -> Checked<()> {
    static STARTED: AtomicBool = AtomicBool::new(false);
    if STARTED.swap(true, Relaxed) {
        return Err(b"A process can run only one node, once".to_vec());
    }
    init()?;
    let starter = basics.pidfile.map(daemon::detach).transpose()?;
    let monitors: &[Monitor] = Vec::from_iter((0..basics.threads).map(|_| Monitor::default())).leak();
    let ran = boot(basics, extras, monitors).map(|threads| {
        starter.into_iter().for_each(daemon::Starter::report_success);
        registry::wait_for_the_end();
        end(extras.stop_timeout, monitors, threads);
    });
    if let Some(pidfile) = basics.pidfile {
        // Someone else may have removed it.
        let _ = daemon::remove_pidfile(pidfile);
    }
    signals::release();
    ran
}

/// What a C thread would get, but never less than the usual.
fn stack_size() -> usize {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Stack).current;
    limit.unwrap_or(0).max(USUAL_STACK) as usize
}

pub(super) fn spawn(name: String, work: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    std::thread::Builder::new().name(name).stack_size(stack_size()).spawn(work)
}

fn boot(basics: &Basics, extras: &Extras, monitors: &'static [Monitor]) -> Checked<Vec<JoinHandle<()>>> {
    let failed = |error| join!("Can't start the node : ", os::describe(error));
    heap::start_purging();
    registry::set_harbor(basics.harbor);
    module::set_search_path(basics.module_path.to_bytes());
    dispatch::set_profiling(basics.profile);
    requests::init(extras.sockets);
    timer::open_alarm().and_then(|alarm| Ok(poller::watch_guest(alarm)?)).map_err(failed)?;
    SCHEDULER.hire(monitors.len(), &SocketsAndTimers);
    let signal_pipe = signals::catch().map_err(failed)?;
    spawn("skynet-monitor".into(), || supervisor::supervise(signal_pipe, monitors)).map_err(failed)?;

    launch_logger(basics)?;
    bootstrap(basics.bootstrap).inspect_err(|_| give_up(extras))?;

    let workers = monitors.iter().enumerate();
    let workers = workers
        .map(|(index, monitor)| spawn(format!("skynet-w{index}"), move || dispatch::work(index, monitor)));
    let watcher = std::iter::once_with(|| spawn("skynet-watcher".into(), || sched::watch(&SCHEDULER)));
    workers.chain(watcher).collect::<io::Result<_>>().inspect_err(|_| give_up(extras)).map_err(failed)
}

fn launch_logger(basics: &Basics) -> Checked<()> {
    let name = basics.log_service.to_bytes();
    let logger = lifecycle::launch(name, basics.log_argument).filter(|logger| logger.context.is_some());
    let early_lines = log::take_early();
    let Some(logger) = logger else {
        // The stock logger fails without a word when it cannot open its file.
        let file = basics.log_argument.filter(|_| name == b"logger");
        let cause =
            file.and_then(|file| log::open_file(file.to_bytes()).err()).map(|cause| join!(cause, "\n"));
        return Err(join!(early_lines, cause.unwrap_or_default(), "Can't launch ", name, " service"));
    };
    names::register(logger.handle, b"logger");
    // Remembers it now, while it is sure to be alive.
    log::logger();
    Ok(())
}

/// The module that a bootstrap line names, and its argument.
pub fn split_bootstrap(line: &[u8]) -> (&[u8], &[u8]) {
    let (module, argument) = split_at_any(line.trim_ascii_start(), b" \t\r\n");
    (module, argument.unwrap_or_default().trim_ascii_start())
}

fn bootstrap(line: &CStr) -> Checked<()> {
    let (module, argument) = split_bootstrap(line.to_bytes());
    if lifecycle::launch(module, Some(&CString::new(argument).unwrap_or_default())).is_some() {
        return Ok(());
    }
    log::line(0, join!("Bootstrap error : ", line.to_bytes(), "\n"));
    Err(Vec::new())
}

fn give_up(extras: &Extras) {
    flush::log(Instant::now() + extras.stop_timeout);
    flush::sockets(Instant::now() + flush::GRACE, events::poll_once);
}

/// Waits for the services to finish, then for the log and the sockets.
fn end(stop_timeout: Duration, monitors: &[Monitor], threads: Vec<JoinHandle<()>>) {
    let logger_lives = || log::logger().and_then(registry::grab).is_some();
    let deadline = Instant::now() + stop_timeout;
    // Once only the logger is left it is dismissed, but if it died early the last one is another.
    let finished = registry::wait_until_at_most(1, deadline)
        && (logger_lives() || registry::wait_until_at_most(0, deadline));
    if !finished {
        let busy: Vec<_> = monitors
            .iter()
            .filter_map(Monitor::destination)
            .map(|handle| format!(" :{handle:08x}"))
            .collect();
        let line = format!("error: Ending after stop_timeout, with services still running:{}", busy.concat());
        if logger_lives() {
            log::line(0, line)
        } else {
            complain(line)
        }
        lifecycle::dismiss_logger();
    }
    flush::log(deadline.max(Instant::now() + flush::GRACE));
    let deadline = Instant::now() + flush::GRACE;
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
