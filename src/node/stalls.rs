//! Reports a worker that stays in one message: which service, which message, for how long, and
//! whether it is computing or blocked. Skynet's endless-loop warning comes from here too.

use crate::base::text::join;
use crate::sched::{self, Cause};
use crate::service::dispatch::SCHEDULER;
use crate::service::kind::Kind;
use crate::service::log;
use crate::service::worker_status::{Activity, WorkerStatus};
use parking_lot::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// Reports that may come at once, and how often one more may after that. Guessed: every worker of a
/// usual node, and then about a thousand lines an hour.
const BURST: u32 = 16;
const REPORT_INTERVAL: Duration = Duration::from_secs(5);

/// How often skynet warns of an endless loop.
const ENDLESS_WARNING: Duration = Duration::from_secs(5);

/// The callbacks that have been running since an earlier look, and whether each is a stall.
static RUNNING: Mutex<Vec<(Stall, bool)>> = Mutex::new(Vec::new());
pub static COUNT: AtomicU64 = AtomicU64::new(0);

pub fn current() -> Vec<Stall> {
    RUNNING.lock().iter().filter(|running| running.1).map(|running| running.0).collect()
}

pub fn services_in_one_callback_for(nanoseconds: u64) -> Vec<u32> {
    let is_long = |stall: &Stall| stall.lasted >= Duration::from_nanos(nanoseconds);
    RUNNING.lock().iter().map(|running| running.0).filter(is_long).map(|stall| stall.handle).collect()
}

#[derive(Clone, Copy)]
pub struct Stall {
    pub handle: u32,
    pub kind: Option<&'static Kind>,
    pub lasted: Duration,
    pub state: &'static str,
}

/// What is known of the message that one worker is in.
#[derive(Default)]
struct Sighting {
    stall: Option<sched::Stall>,
    /// At the last look.
    runnable: bool,
    /// How the report named the service, once there has been one.
    reported: Option<Vec<u8>>,
}

pub struct Stalls {
    threshold: Duration,
    workers: Vec<(&'static WorkerStatus, Sighting)>,
    limiter: Limiter,
}

/// A token bucket for the reports. A stall that lasts is reported late, and the others are counted.
struct Limiter {
    /// Each report takes `REPORT_INTERVAL` of it.
    credit: Duration,
    unreported: u64,
    since_summary: Duration,
}

impl Limiter {
    fn refill(&mut self, passed: Duration) {
        self.credit = (self.credit + passed).min(REPORT_INTERVAL * BURST);
        self.since_summary = if self.unreported > 0 { self.since_summary + passed } else { Duration::ZERO };
        if self.since_summary >= REPORT_INTERVAL {
            let count = std::mem::take(&mut self.unreported);
            self.since_summary = Duration::ZERO;
            log::line(0, format!("stall: {count} more have ended, too many to report each"));
        }
    }

    fn allows(&mut self) -> bool {
        self.credit.checked_sub(REPORT_INTERVAL).inspect(|&left| self.credit = left).is_some()
    }
}

/// With two digits at least, since a threshold may be a hundredth of a second.
fn seconds(span: Duration) -> String {
    format!("{:.*} s", if span.as_secs() == 0 { 2 } else { 1 }, span.as_secs_f64())
}

impl Stalls {
    pub fn new(statuses: &'static [WorkerStatus], threshold: Duration) -> Self {
        let limiter =
            Limiter { credit: REPORT_INTERVAL * BURST, unreported: 0, since_summary: Duration::ZERO };
        Self {
            threshold,
            workers: statuses.iter().map(|status| (status, Sighting::default())).collect(),
            limiter,
        }
    }

    /// `passed` is the time since the last look. True if every worker has stalled.
    pub fn look(&mut self, passed: Duration) -> bool {
        self.limiter.refill(passed);
        let threshold = self.threshold;
        let running: Vec<_> = (0..self.workers.len())
            .filter_map(|index| self.follow(index, passed))
            .map(|stall| (stall, stall.lasted >= threshold))
            .collect();
        let all = running.iter().filter(|running| running.1).count() == self.workers.len();
        *RUNNING.lock() = running;
        all
    }

    fn follow(&mut self, index: usize, passed: Duration) -> Option<Stall> {
        let (threshold, limiter, (status, seen)) =
            (self.threshold, &mut self.limiter, &mut self.workers[index]);
        if let Some(ended) =
            sched::Stall::follow(&mut seen.stall, &SCHEDULER, index, passed.as_nanos() as u64)
        {
            let lasted = Duration::from_nanos(ended.lasted);
            match std::mem::take(&mut seen.reported) {
                Some(service) => {
                    log::line(0, join!("stall ended: ", service, " went on after ", seconds(lasted + passed)))
                }
                None => limiter.unreported += u64::from(lasted >= threshold),
            }
            seen.runnable = false;
        }
        let (activity, stall) = (status.activity()?, seen.stall.as_mut().filter(|stall| stall.lasted > 0)?);
        let lasted = Duration::from_nanos(stall.lasted);
        if lasted >= threshold && lasted - passed < threshold {
            COUNT.fetch_add(1, Relaxed);
        }
        if lasted.as_nanos() % ENDLESS_WARNING.as_nanos() < passed.as_nanos() {
            status.warn_of_endless_loop();
        }
        let Cause { runnable, computed } = stall.diagnose();
        let was_runnable = std::mem::replace(&mut seen.runnable, runnable);
        // On a crowded machine a computation may get no time at all between two looks.
        let computing = Duration::from_nanos(computed) > passed / 4 || (runnable && was_runnable);
        let state = if computing { "computing" } else { "blocked" };
        let Activity { context, source, session, ptype, .. } = activity;
        if lasted >= threshold && seen.reported.is_none() && limiter.allows() {
            let service = context.describe();
            let message = format!("a message from :{source:08x} (type {ptype}, session {session})");
            let inner = status
                .entered
                .load()
                .map(|inner| join!(", inside the _init or _release of ", inner.describe()));
            let stall = format!(" has been in {message} for {}, {state}", seconds(lasted));
            log::line(0, join!("stall: ", service, stall, inner.unwrap_or_default()));
            seen.reported = Some(service);
        }
        Some(Stall { handle: context.handle(), kind: context.kind(), lasted, state })
    }
}
