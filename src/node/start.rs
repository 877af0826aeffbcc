//! A node's life: boot, run, and end.

use super::events::SocketsAndTimers;
use super::settings::{Basics, Checked, Extras};
use super::threads::spawn;
use super::{command, crash, daemon, deadline, ending, flush, metrics, signal_pipe, supervisor};
use crate::base::text::{join, split_at_any};
use crate::base::{clock, os, processors};
use crate::memory::{CurrentHandle, MAIN_THREAD, heap};
use crate::net::{poller, requests};
use crate::sched;
use crate::service::dispatch::{self, SCHEDULER};
use crate::service::{lifecycle, log, module, names, registry};
use crate::timer;
use std::ffi::{CStr, CString, OsStr};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;

static OWNS_PROCESS: AtomicBool = AtomicBool::new(false);

/// Keeps the signal handlers and the watchdog after the node has ended.
pub fn own_process() {
    OWNS_PROCESS.store(true, Relaxed);
}

/// The first step for every program, whether the threads are ours or its own.
pub fn init() -> Checked<()> {
    CurrentHandle::set(MAIN_THREAD);
    daemon::open_standard_descriptors();
    clock::start_time();
    heap::serves_the_process().then_some(()).ok_or_else(|| {
        b"libskynet's malloc is not the one this process uses. Link the library into the program \
          ahead of any other allocator, or build it with ALLOC=system."
            .to_vec()
    })
}

/// Runs a node to its end, and returns its exit status. A failure to start comes back with its cause,
/// if not yet logged.
pub fn run(basics: &Basics, extras: &Extras) -> Checked<i32> {
    static STARTED: AtomicBool = AtomicBool::new(false);
    if STARTED.swap(true, Relaxed) {
        return Err(b"A process can run only one node, once".to_vec());
    }
    init()?;
    let starter = basics.pidfile.map(daemon::detach).transpose()?;
    let ran = crash::with_alternate_stack(|| boot(basics, *extras)).map(|threads| {
        flush::WORKERS_RUN.store(true, Relaxed);
        starter.into_iter().for_each(daemon::Starter::report_success);
        ending::wait(threads)
    });
    daemon::remove_own_pidfile();
    if !OWNS_PROCESS.load(Relaxed) {
        deadline::dismiss_watchdog();
        signal_pipe::release();
    }
    ran
}

fn boot(basics: &Basics, extras: Extras) -> Checked<Vec<JoinHandle<()>>> {
    let failed = |error| join!("Can't start the node : ", os::describe(error));
    heap::start_purging();
    registry::set_harbor(basics.harbor);
    module::set_search_path(basics.module_path.to_bytes());
    dispatch::set_profiling(basics.profile);
    command::FAST_FORWARD.store(extras.fast_forward, Relaxed);
    requests::init(extras.sockets);
    timer::open_alarm().and_then(|alarm| Ok(poller::watch_alarm(alarm)?)).map_err(failed)?;
    dispatch::init(basics.threads, &SocketsAndTimers);
    SCHEDULER.set_processors(extras.processors.unwrap_or_else(processors::count));
    lifecycle::KEEP_LOGGER.store(true, Relaxed);
    deadline::start_watchdog(extras.stop_timeout).map_err(failed)?;
    let signal_pipe = signal_pipe::catch().map_err(failed)?;
    crash::install(basics.log_file().and_then(absolute));
    spawn("skynet-monitor", move || supervisor::supervise(signal_pipe, dispatch::workers(), &extras))
        .map_err(failed)?;
    if let Some(address) = extras.metrics {
        let failed =
            |error| join!("Can't serve metrics = \"", address.to_bytes(), "\" : ", os::describe(error));
        metrics::serve(address.to_string_lossy().trim()).map_err(failed)?;
    }

    launch_logger(basics)?;
    os::at_exit(ending::on_exit);
    bootstrap(basics.bootstrap).inspect_err(|_| ending::give_up())?;

    let workers =
        (0..basics.threads).map(|index| spawn(format!("skynet-w{index}"), move || dispatch::work(index)));
    let watcher = std::iter::once_with(|| spawn("skynet-watcher", || sched::watch(&SCHEDULER)));
    workers.chain(watcher).collect::<io::Result<_>>().inspect_err(|_| ending::give_up()).map_err(failed)
}

/// A service may change the working directory later.
fn absolute(path: &CStr) -> Option<CString> {
    let path = std::path::absolute(OsStr::from_bytes(path.to_bytes())).ok()?;
    CString::new(path.as_os_str().as_bytes()).ok()
}

fn launch_logger(basics: &Basics) -> Checked<()> {
    let name = basics.log_service.to_bytes();
    let logger = lifecycle::launch(name, basics.log_argument).filter(|logger| logger.context.is_some());
    let early_lines = log::take_early();
    let Some(logger) = logger else {
        // The stock logger fails without a word when it cannot open its file.
        let file = basics.log_file();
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
