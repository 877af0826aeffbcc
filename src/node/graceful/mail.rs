//! Waiting for a phase's mail: for all of its stop mail, and for a while for any other.

use super::allowance::{self, Allowance};
use super::sweep::{self, PassedOver, Sweep};
use crate::base::clock::{self, MILLISECOND, SECOND};
use crate::base::text::join;
use crate::node::report;
use crate::service::{Context, bookmark, log, stop, stop_mail, stop_replies};

/// Mail that the stop did not cause is followed for this many hops. Each more would cost an
/// overloaded service its whole backlog again. Guessed: a save passes one or two services.
const LEAST_SWEEPS: u32 = 4;
/// Those sweeps begin within one part in this many of the phase's time, so that the last can end.
const SWEEPS_SHARE: u64 = 3;
/// After the last stop mail the stop lingers, until the node has been quiet for `QUIET` or for at
/// most `LINGER`. That covers a few round trips to a database. Both guessed.
const QUIET: u64 = 100 * MILLISECOND;
const LINGER: u64 = SECOND;
/// Nor does it linger for more than one part in this many of the time that is left. Guessed.
const LINGER_SHARE: u64 = 10;
/// A wait for what may never come takes at most one part in this many of the phase's time.
const PATIENCE_SHARE: u64 = 2;

/// When a figure last changed.
struct Gauge {
    figure: u64,
    moved_at: u64,
}

impl Gauge {
    fn still_for(&mut self, now: u64, figure: u64) -> u64 {
        if std::mem::replace(&mut self.figure, figure) != figure {
            self.moved_at = now;
        }
        now - self.moved_at
    }
}

/// False if the phase's time ran out first.
pub fn wait(phase: i32, allowance: &Allowance, passed_over: &mut PassedOver) -> bool {
    stop_replies::forget_requests_of_the_dead();
    let (began, time) = (clock::real_uptime(), allowance.left());
    let patience = allowance::patience().min(time / PATIENCE_SHARE);
    let linger_from = |now| now + LINGER.min(allowance.left() / LINGER_SHARE);
    let [mut any_mail, mut work] = [(); 2].map(|()| Gauge { figure: 0, moved_at: began });
    let (mut sweeps, mut linger_until) = (0, linger_from(began));
    let (mut silent, mut ticking) = (Vec::new(), Vec::new());
    let mut sweep = Sweep::begin(passed_over);
    let finished = allowance.wait_until(|| {
        if !sweep.is_over(&allowance.stuck_services(), passed_over) {
            return false;
        }
        let (now, met_stop_mail) = (clock::real_uptime(), sweep.met_stop_mail());
        sweeps += 1;
        if met_stop_mail {
            linger_until = linger_from(now);
        }
        if met_stop_mail || sweep.found_work {
            any_mail.moved_at = now;
        }
        let has_lingered = any_mail.still_for(now, sweep.dispatched) >= QUIET || now >= linger_until;
        let has_swept = sweeps >= LEAST_SWEEPS || now >= began + time / SWEEPS_SHARE;
        if !met_stop_mail && has_lingered && has_swept {
            return true;
        }
        // A reply that had come when the sweep began has been read, however long the backlog.
        silent.extend(stop_replies::give_up_connections(sweep.began.saturating_sub(patience)));
        // Timers that only set more timers are a loop that stop mail has woken.
        if work.still_for(now, stop_mail::read_besides_timers()) >= patience {
            ticking.extend(stop_replies::give_up_timers());
        }
        sweep = Sweep::begin(passed_over);
        false
    });
    for (what, services) in [("a peer's reply to", silent), ("the timers of", ticking)] {
        if !services.is_empty() {
            log::line(0, join!(format!("Stopping: phase {phase}: not waiting for {what} "), names(services)));
        }
    }
    finished
}

fn names(mut services: Vec<&'static Context>) -> Vec<u8> {
    services.sort_by_key(|service| service.handle());
    services.dedup_by_key(|service| service.handle());
    report::names(&services)
}

pub fn report_unread(occasion: &str) {
    let mut busy: Vec<_> = sweep::services().filter(|service| !service.is_idle()).collect();
    let (awaiting, mut what) = (stop_replies::awaiting(), occasion.as_bytes().to_vec());
    let counts =
        [(bookmark::unread(&busy), "messages are unread"), (awaiting.len(), "timers or replies are awaited")];
    for (count, of) in counts.into_iter().filter(|&(count, _)| count > 0) {
        what.extend(format!("; {count} {of}").bytes());
    }
    busy.extend(awaiting.into_iter().chain(stop::told()));
    // Mail that hops quickly may be between two services just now.
    if !busy.is_empty() {
        what = join!(what, "; still running: ", names(busy));
    }
    report::cut_short(what);
}
