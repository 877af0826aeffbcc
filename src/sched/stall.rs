//! Finds a worker whose heartbeat stands still, and says why.

use super::scheduler::{Scheduler, Task};
use crate::base::os::ThreadProbe;
use std::sync::atomic::Ordering::Relaxed;

/// A worker in one message, as one observer has seen it.
#[derive(Clone, Copy)]
pub struct Stall {
    /// The cheap clock when the message began.
    pub since: u64,
    /// The time between the looks that found it.
    pub lasted: u64,
    probe: ThreadProbe,
    cpu: u64,
}

pub struct Cause {
    /// On a processor, or waiting for one.
    pub runnable: bool,
    /// Processor time since the last diagnosis, or since the stall was found.
    pub computed: u64,
}

impl Stall {
    /// Brings `stall` up to date with worker `index`; `passed` is the time since the last look.
    /// Returns the stall that has ended, if one has.
    pub fn follow<T: Task>(
        stall: &mut Option<Self>,
        scheduler: &Scheduler<T>,
        index: usize,
        passed: u64,
    ) -> Option<Self> {
        let remote = &scheduler.shared().remotes[index];
        let since = remote.hot.heartbeat.load(Relaxed);
        let ended = stall.take_if(|stall| stall.since != since);
        match (&mut *stall, remote.probe.get()) {
            (Some(stall), _) => stall.lasted += passed,
            (None, Some(&probe)) if since != 0 => {
                *stall = Some(Self { since, lasted: 0, probe, cpu: probe.cpu() })
            }
            _ => {}
        }
        ended
    }

    pub fn diagnose(&mut self) -> Cause {
        let cpu = self.probe.cpu();
        let computed = cpu.saturating_sub(std::mem::replace(&mut self.cpu, cpu));
        // A clock that is moving spares the slow look into `/proc`.
        Cause { runnable: self.probe.cpu() != cpu || self.probe.is_runnable(), computed }
    }
}
