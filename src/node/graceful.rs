//! A graceful stop: each phase is told and waited for, its mail is read, and then all is released.

use super::{deadline, report, stalls, threads};
use crate::base::clock::{self, MILLISECOND, SECOND};
use crate::base::text::join;
use crate::service::bookmark::Bookmark;
use crate::service::{Context, dispatch, lifecycle, log, registry, stop, stop_mail};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// Mail that the stop did not cause is followed for at least this many hops. Each more would cost an
/// overloaded service its whole backlog again. Guessed: a save passes one or two services.
const LEAST_SWEEPS: u32 = 4;
/// It is followed further until the node has been quiet for `QUIET`, or for at most `LINGER`. That
/// covers a few round trips to a database. Both guessed.
const QUIET: u64 = 100 * MILLISECOND;
const LINGER: u64 = SECOND;

static ABORTED: AtomicBool = AtomicBool::new(false);

/// ABORT during a stop waits for no more services, but their mail is still read.
pub fn abort(caller: u32) {
    ABORTED.store(true, SeqCst);
    lifecycle::retire(caller);
}

/// False if it ran out of time, which has been reported. Otherwise the node is ending.
pub fn run() -> bool {
    let (mut is_first, mut passed_over) = (true, Vec::new());
    while let Some(phase) = stop::advance() {
        let count = stop::remaining().0.len();
        log::line(0, format!("Stopping: phase {phase}: waiting for {count} ONSTOP services to exit"));
        let has_ended = || !stop::any_told(|service| service.is_retired() || !ABORTED.load(SeqCst));
        if !deadline::wait_until(0, has_ended) {
            report_remaining(&format!("Stop failed in phase {phase}, after {}", deadline::cause()));
            return false;
        }
        let is_last = stop::remaining().1 == 0 || ABORTED.load(SeqCst);
        if !read_mail(phase, std::mem::take(&mut is_first) || is_last, &mut passed_over) {
            return false;
        }
        if ABORTED.load(SeqCst) {
            break;
        }
    }
    report_remaining("Stop cut short by ABORT");
    release_all();
    true
}

fn report_remaining(occasion: &str) {
    let (told, untold) = stop::remaining();
    if untold > 0 {
        report::cut_short(format!("{occasion}; {untold} ONSTOP services of later phases were not told"));
    }
    if !told.is_empty() {
        report::cut_short(join!(occasion, "; still running: ", report::names(&told)));
    }
}

/// Waits until no stop mail is left. With `thorough`, other mail gets its chance too.
fn read_mail(phase: i32, thorough: bool, passed_over: &mut Vec<Bookmark>) -> bool {
    let began = clock::real_uptime();
    let (mut sweeps, mut quiet_since, mut dispatched) = (0, began, 0);
    let mut sweep = Sweep::begin(passed_over);
    let finished = deadline::wait_until(0, || {
        if !sweep.is_over(passed_over) {
            return false;
        }
        let now = clock::real_uptime();
        if std::mem::replace(&mut dispatched, sweep.dispatched) != dispatched || sweep.found_work {
            quiet_since = now;
        }
        sweeps += 1;
        let has_lingered = sweeps >= LEAST_SWEEPS && (now >= quiet_since + QUIET || now >= began + LINGER);
        let finished = stop_mail::read() == sweep.stop_mail_before && (has_lingered || !thorough);
        if !finished {
            sweep = Sweep::begin(passed_over);
        }
        finished
    });
    if !finished {
        // Stop mail that hops quickly may be between two services just now, so look afresh.
        let occasion = format!("Stop failed after phase {phase}, after {}", deadline::cause());
        let busy: Vec<_> = services().filter(|service| !service.is_idle()).collect();
        let unread: usize = busy.iter().map(|service| service.waiting_messages()).sum();
        let unread = unread.saturating_sub(sweep.bookmarks.len() + passed_over.len());
        let what = format!("{occasion}; {unread} messages are unread; still running: ");
        report::cut_short(join!(what, report::names(&busy)));
        report_remaining(&occasion);
    }
    explain_mail(phase);
    finished
}

fn explain_mail(phase: i32) {
    if let count @ 1.. = stop_mail::take_undelivered() {
        let advice = "a service that must read them needs a later phase";
        log::line(0, format!("Stopping: phase {phase}: {count} messages found their service gone; {advice}"));
    }
    if stop_mail::take_endless_chain() {
        let hops = stop_mail::MOST_HOPS;
        log::line(0, format!("Stopping: phase {phase}: not waiting for a chain of over {hops} messages"));
    }
}

/// All but the logger, which is flushed last.
fn services() -> impl Iterator<Item = &'static Context> {
    let logger = log::logger();
    registry::handles().into_iter().filter(move |&handle| Some(handle) != logger).filter_map(registry::peek)
}

/// Each service that was busy reads what was in its mailbox.
struct Sweep {
    stop_mail_before: u64,
    /// By all services, in all their lives.
    dispatched: u64,
    found_work: bool,
    bookmarks: Vec<Bookmark>,
}

impl Sweep {
    fn begin(passed_over: &mut Vec<Bookmark>) -> Self {
        passed_over.retain(|mark| !mark.is_passed());
        let stop_mail_before = stop_mail::read();
        let (mut dispatched, mut bookmarks) = (0, Vec::new());
        for service in services() {
            dispatched += service.dispatched_messages();
            if !service.is_idle() && !passed_over.iter().any(|mark| std::ptr::eq(mark.context, service)) {
                bookmarks.extend(Bookmark::place(service.handle()));
            }
        }
        Self { stop_mail_before, dispatched, found_work: !bookmarks.is_empty(), bookmarks }
    }

    /// A callback that has run for half of `stop_timeout` is passed over, or it would keep all the
    /// later phases from saving.
    fn is_over(&mut self, passed_over: &mut Vec<Bookmark>) -> bool {
        let stuck = stalls::services_in_one_callback_for(deadline::stop_timeout() / 2);
        self.bookmarks.retain(|mark| !mark.is_passed());
        for mark in self.bookmarks.extract_if(.., |mark| stuck.contains(&mark.context.handle())) {
            let unread = format!(", which is stuck with {} messages waiting", mark.unread());
            report::cut_short(join!("The stop goes on without ", mark.context.describe(), unread));
            passed_over.push(mark);
        }
        self.bookmarks.is_empty()
    }
}

/// On as many threads as there are workers, so that a slow `_release` does not hold up the others.
fn release_all() {
    let held = Arc::new(Mutex::new(lifecycle::retire_and_hold_all().into_iter()));
    for _ in 0..dispatch::workers().len().max(2) {
        let held = held.clone();
        threads::spawn_or_run("skynet-release", move || {
            let next = || held.lock().next();
            std::iter::from_fn(next).for_each(drop);
        });
    }
}
