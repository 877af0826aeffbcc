//! The time by which an ending must be over, and the thread that sees to it.
//!
//! Protocol: whoever begins an ending stores its status, lowers `DUE` and unparks the watchdog. A
//! signal handler may do that. The watchdog takes no lock, allocates nothing and writes nothing, so
//! it ends the process whatever the other threads are blocked on.

use super::signals;
use crate::base::clock::{self, MILLISECOND, SECOND};
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64};
use std::thread::{self, Thread};
use std::time::Duration;

/// After the deadline, the time for the last report and for flushing it.
pub const OVERTIME: u64 = 2 * SECOND;
/// The watchdog sleeps for spans, since libfaketime breaks a wait for a given time.
const WATCHDOG_NAP: Duration = Duration::from_millis(50);
/// How often an ending looks at what it waits for. It adds this to each step.
const RECHECK: Duration = Duration::from_nanos(MILLISECOND);
const NEVER: u64 = u64::MAX;

/// By `clock::real_uptime`.
static DUE: AtomicU64 = AtomicU64::new(NEVER);
static STOP_TIMEOUT: AtomicU64 = AtomicU64::new(NEVER);
/// What the watchdog ends the process with; a signal is negative.
static STATUS: AtomicI32 = AtomicI32::new(0);
static FORCED: AtomicBool = AtomicBool::new(false);
static DISMISSED: AtomicBool = AtomicBool::new(false);
static WATCHDOG: OnceLock<Thread> = OnceLock::new();

pub fn start_watchdog(stop_timeout: Duration) -> io::Result<()> {
    STOP_TIMEOUT.store(stop_timeout.as_nanos() as u64, SeqCst);
    let watchdog = thread::Builder::new().name("skynet-watchdog".into()).spawn(|| {
        while DUE.load(SeqCst) == NEVER {
            thread::park();
        }
        while !has_passed_by(OVERTIME) {
            thread::sleep(WATCHDOG_NAP);
        }
        if !DISMISSED.load(SeqCst) {
            signals::end_process(STATUS.load(SeqCst));
        }
    })?;
    WATCHDOG.get_or_init(|| watchdog.thread().clone());
    Ok(())
}

/// For a program that goes on after its node has ended.
pub fn dismiss_watchdog() {
    DISMISSED.store(true, SeqCst);
}

pub fn stop_timeout() -> u64 {
    STOP_TIMEOUT.load(SeqCst)
}

/// An ending has begun. If it has to be cut off, `status` is what the process ends with.
pub fn begin(status: i32) {
    set(stop_timeout(), status);
}

/// The same, with `span` in place of `stop_timeout`. An earlier deadline stays.
pub fn set(span: u64, status: i32) {
    STATUS.store(status, SeqCst);
    DUE.fetch_min(clock::real_uptime().saturating_add(span), SeqCst);
    WATCHDOG.get().inspect(|watchdog| watchdog.unpark());
}

/// Makes the deadline now.
pub fn force() {
    FORCED.store(true, SeqCst);
    DUE.fetch_min(clock::real_uptime(), SeqCst);
}

/// What ended the wait, for a report.
pub fn cause() -> &'static str {
    if FORCED.load(SeqCst) { "a second SIGINT" } else { "stop_timeout" }
}

pub fn left() -> u64 {
    DUE.load(SeqCst).saturating_sub(clock::real_uptime())
}

pub fn has_passed_by(span: u64) -> bool {
    clock::real_uptime() >= DUE.load(SeqCst).saturating_add(span)
}

/// Waits for `is_done`. False if the deadline has passed by `overtime` first.
pub fn wait_until(overtime: u64, mut is_done: impl FnMut() -> bool) -> bool {
    while !is_done() {
        if has_passed_by(overtime) {
            return false;
        }
        thread::sleep(RECHECK);
    }
    true
}
