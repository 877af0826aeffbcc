//! A graceful stop: each phase is told and waited for, its mail is read, and then all is released.

mod allowance;
mod mail;
mod sweep;

use super::{deadline, report, threads};
use crate::base::text::join;
use crate::service::{Context, dispatch, lifecycle, log, stop, stop_mail};
use allowance::{ABORTED, Allowance};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use sweep::PassedOver;

const BY_ABORT: &str = "Stop cut short by ABORT";

/// ABORT during a stop waits for no more services, but their mail is still read.
pub fn abort(caller: u32) {
    ABORTED.store(true, SeqCst);
    lifecycle::retire(caller);
}

/// False if it ran out of time, which has been reported. Otherwise the node is ending.
pub fn run() -> bool {
    let mut passed_over = PassedOver::default();
    while let Some(phase) = stop::advance() {
        let count = stop::told().len();
        log::line(0, format!("Stopping: phase {phase}: waiting for {count} ONSTOP services to exit"));
        let allowance = Allowance::begin();
        let exited = wait_for_exits(&allowance);
        let finished = exited && mail::wait(phase, &allowance, &mut passed_over);
        explain_mail(phase);
        if !finished && deadline::has_passed_by(0) {
            let place = if exited { "after" } else { "in" };
            let occasion = format!("Stop failed {place} phase {phase}, after {}", deadline::cause());
            report_all_that_is_left(&occasion);
            return false;
        }
        if !finished {
            let occasion = format!("Phase {phase} has used up its time");
            if exited {
                mail::report_unread(&format!("{occasion}, and the stop goes on"));
            }
            leave_behind(&occasion);
        }
        if ABORTED.load(SeqCst) {
            break;
        }
    }
    report_untold(BY_ABORT);
    if let told @ [_, ..] = &stop::told()[..] {
        report::cut_short(join!(BY_ABORT, "; still running: ", report::names(told)));
    }
    release_all();
    true
}

/// False if the phase's time ran out first.
fn wait_for_exits(allowance: &Allowance) -> bool {
    let is_awaited = |service: &Context| service.is_retired() || !ABORTED.load(SeqCst);
    allowance.wait_until(|| {
        let stuck = allowance.stuck_services();
        let has_ended = !stop::any_told(|service| is_awaited(service) && !stuck.contains(&service.handle()));
        if has_ended && stop::any_told(|service| is_awaited(service) && stuck.contains(&service.handle())) {
            leave_behind("An ONSTOP service is stuck");
        }
        has_ended
    })
}

fn leave_behind(occasion: &str) {
    let told = stop::leave_behind();
    if !told.is_empty() {
        report::cut_short(join!(occasion, "; the stop goes on without ", report::names(&told)));
    }
}

fn report_untold(occasion: &str) {
    if let untold @ 1.. = stop::untold() {
        report::cut_short(format!("{occasion}; {untold} ONSTOP services of later phases were not told"));
    }
}

/// For a process that ends in the middle of the stop.
pub fn report_all_that_is_left(occasion: &str) {
    report_untold(occasion);
    mail::report_unread(occasion);
}

fn explain_mail(phase: i32) {
    if let count @ 1.. = stop_mail::take_undelivered() {
        let advice = "a service that must read them needs a later phase";
        report::cut_short(format!("In phase {phase}, {count} messages found their service gone; {advice}"));
    }
    if stop_mail::take_endless_chain() {
        let hops = stop_mail::MOST_HOPS;
        log::line(0, format!("Stopping: phase {phase}: not waiting for a chain of over {hops} messages"));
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

/// No failure, because stock libraries such as multicast send from `__gc`.
pub fn explain_finalizers() {
    if let count @ 1.. = stop_mail::sent_by_last_finalizers() {
        let advice = "a service that saves from a finalizer needs ONSTOP";
        log::line(
            0,
            format!("Stopping: finalizers sent {count} messages that nobody was left to read; {advice}"),
        );
    }
}
