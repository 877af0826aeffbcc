//! Reports a worker that stays in one message: which service, which message, for how long, and
//! whether it is computing or blocked.

use crate::base::text::join;
use crate::service::kind::Kind;
use crate::service::log;
use crate::service::monitor::{Activity, Monitor};
use parking_lot::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// The stalls that have been reported and have not ended.
pub static CURRENT: Mutex<Vec<Stall>> = Mutex::new(Vec::new());
pub static REPORTED: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy)]
pub struct Stall {
    pub handle: u32,
    pub kind: Option<&'static Kind>,
    pub lasted: Duration,
    pub state: &'static str,
}

/// A message that one worker has been seen in.
struct Sighting {
    activity: Activity,
    lasted: Duration,
    /// At the last look.
    cpu: u64,
    runnable: bool,
    /// How the report named the service, once there has been one.
    reported: Option<Vec<u8>>,
}

pub struct Stalls {
    threshold: Duration,
    workers: Vec<(&'static Monitor, Option<Sighting>)>,
}

impl Stalls {
    pub fn new(monitors: &'static [Monitor], threshold: Duration) -> Self {
        Self { threshold, workers: monitors.iter().map(|monitor| (monitor, None)).collect() }
    }

    /// `passed` is the time since the last look. True if every worker has stalled.
    pub fn look(&mut self, passed: Duration) -> bool {
        let current: Vec<_> = (self.workers.iter_mut())
            .filter_map(|(monitor, sighting)| follow(monitor, sighting, passed, self.threshold))
            .collect();
        let all = current.len() == self.workers.len();
        *CURRENT.lock() = current;
        all
    }
}

fn follow(
    monitor: &Monitor,
    sighting: &mut Option<Sighting>,
    passed: Duration,
    threshold: Duration,
) -> Option<Stall> {
    let activity = monitor.activity();
    let moved_on = |seen: &mut Sighting| activity.is_none_or(|now| now.version != seen.activity.version);
    if let Some(Sighting { reported: Some(service), lasted, .. }) = sighting.take_if(moved_on) {
        let seconds = (lasted + passed).as_secs_f64();
        log::line(0, join!("stall ended: ", service, format!(" went on after {seconds:.1} s")));
    }
    let (activity, probe) = (activity?, monitor.probe.get()?);
    let Some(seen) = sighting else {
        *sighting = Some(Sighting {
            activity,
            lasted: Duration::ZERO,
            cpu: probe.cpu(),
            runnable: false,
            reported: None,
        });
        return None;
    };
    seen.lasted += passed;
    let (cpu, runnable) = (probe.cpu(), probe.is_runnable());
    let computed = Duration::from_nanos(cpu.saturating_sub(std::mem::replace(&mut seen.cpu, cpu)));
    let was_runnable = std::mem::replace(&mut seen.runnable, runnable);
    if seen.lasted < threshold {
        return None;
    }
    // On a crowded machine a computation may get no time at all between two looks.
    let computing = computed > passed / 4 || (runnable && was_runnable);
    let state = if computing { "computing" } else { "blocked" };
    let Activity { context, source, session, kind, .. } = activity;
    seen.reported.get_or_insert_with(|| {
        let (service, seconds) = (context.describe(), seen.lasted.as_secs_f64());
        let message = format!("a message from :{source:08x} (type {kind}, session {session})");
        let inner =
            monitor.entered.load().map(|inner| join!(", inside the _init or _release of ", inner.describe()));
        let stall = format!(" has been in {message} for {seconds:.1} s, {state}");
        log::line(0, join!("stall: ", service, stall, inner.unwrap_or_default()));
        REPORTED.fetch_add(1, Relaxed);
        service
    });
    Some(Stall { handle: context.handle(), kind: context.kind(), lasted: seen.lasted, state })
}
