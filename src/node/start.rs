//! A node's life: boot, run, and end.

use super::events::{self, SocketsAndTimers};
use super::settings::{Basics, Checked, Extras};
use super::{command, crash, daemon, ending, flush, metrics, signals, supervisor};
use crate::base::text::{join, split_at_any};
use crate::base::{clock, os};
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
use std::time::Instant;

/// The usual size for a pthread. Skynet's harbor service puts whole messages on the stack.
const USUAL_STACK: u64 = 8 << 20;

/// Until this is set, the main thread is busy launching and cannot end the node.
pub(super) static BOOTED: AtomicBool = AtomicBool::new(false);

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

/// Runs a node to its end. A failure to start comes back with its cause, if not yet logged.
pub fn run(basics: &Basics, extras: &Extras) -> Checked<()> {
    static STARTED: AtomicBool = AtomicBool::new(false);
    if STARTED.swap(true, Relaxed) {
        return Err(b"A process can run only one node, once".to_vec());
    }
    init()?;
    let starter = basics.pidfile.map(daemon::detach).transpose()?;
    let ran = crash::with_alternate_stack(|| boot(basics, *extras)).map(|threads| {
        BOOTED.store(true, Relaxed);
        starter.into_iter().for_each(daemon::Starter::report_success);
        ending::wait(extras.stop_timeout, threads);
    });
    daemon::remove_own_pidfile();
    signals::release();
    ran
}

/// What a C thread would get, but never less than the usual.
fn stack_size() -> usize {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Stack).current;
    limit.unwrap_or(0).max(USUAL_STACK) as usize
}

pub(super) fn spawn(name: String, work: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    std::thread::Builder::new()
        .name(name)
        .stack_size(stack_size())
        .spawn(|| crash::with_alternate_stack(work))
}

fn boot(basics: &Basics, extras: Extras) -> Checked<Vec<JoinHandle<()>>> {
    let failed = |error| join!("Can't start the node : ", os::describe(error));
    heap::start_purging();
    registry::set_harbor(basics.harbor);
    module::set_search_path(basics.module_path.to_bytes());
    dispatch::set_profiling(basics.profile);
    command::FAST_FORWARD.store(extras.fast_forward, Relaxed);
    requests::init(extras.sockets);
    timer::open_alarm().and_then(|alarm| Ok(poller::watch_guest(alarm)?)).map_err(failed)?;
    dispatch::hire(basics.threads, &SocketsAndTimers);
    let signal_pipe = signals::catch().map_err(failed)?;
    crash::install(basics.log_file().and_then(absolute));
    spawn("skynet-monitor".into(), move || supervisor::supervise(signal_pipe, dispatch::workers(), &extras))
        .map_err(failed)?;
    if let Some(address) = extras.metrics {
        let failed =
            |error| join!("Can't serve metrics = \"", address.to_bytes(), "\" : ", os::describe(error));
        metrics::serve(address.to_string_lossy().trim()).map_err(failed)?;
    }

    launch_logger(basics)?;
    bootstrap(basics.bootstrap).inspect_err(|_| give_up(&extras))?;

    let workers =
        (0..basics.threads).map(|index| spawn(format!("skynet-w{index}"), move || dispatch::work(index)));
    let watcher = std::iter::once_with(|| spawn("skynet-watcher".into(), || sched::watch(&SCHEDULER)));
    workers.chain(watcher).collect::<io::Result<_>>().inspect_err(|_| give_up(&extras)).map_err(failed)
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

fn give_up(extras: &Extras) {
    flush::log(Instant::now() + extras.stop_timeout);
    flush::sockets(Instant::now() + flush::GRACE, events::poll_once);
}
