//! How `stop_timeout` is shared out, so that what hangs in one step leaves time for those after it.

use crate::base::clock;
use crate::node::{deadline, stalls};
use crate::service::stop;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// One part in this many is kept back: of the time that is left for the later phases, and of
/// `stop_timeout` for the finalizers when a callback is stuck. Guessed: most of the work comes first.
const KEPT_BACK: u64 = 4;
/// The stop waits one part in this many of `stop_timeout` for what may never come. By default that
/// is `unsent::STALLED`.
const PATIENCE: u64 = 6;

/// An ABORT has come during the stop.
pub static ABORTED: AtomicBool = AtomicBool::new(false);

fn is_last_phase() -> bool {
    ABORTED.load(SeqCst) || stop::untold() == 0
}

/// One phase's time, for its exits and its mail.
pub struct Allowance {
    /// By `clock::real_uptime`. It holds only while there is a later phase, which may change.
    end: u64,
    began_late: bool,
}

fn is_late() -> bool {
    (1..=deadline::stop_timeout() / KEPT_BACK).contains(&deadline::left())
}

pub fn patience() -> u64 {
    deadline::stop_timeout() / PATIENCE
}

impl Allowance {
    pub fn begin() -> Self {
        let left = deadline::left();
        Self { end: clock::real_uptime() + (left - left / KEPT_BACK), began_late: is_late() }
    }

    pub fn left(&self) -> u64 {
        if is_last_phase() { deadline::left() } else { self.end.saturating_sub(clock::real_uptime()) }
    }

    /// False if the time runs out first.
    pub fn wait_until(&self, mut is_done: impl FnMut() -> bool) -> bool {
        let mut done = false;
        deadline::wait_until(0, || {
            done = is_done();
            done || (clock::real_uptime() >= self.end && !is_last_phase())
        });
        done
    }

    /// Those to pass over now. An earlier phase waits for them for as long as it may.
    pub fn stuck_services(&self) -> Vec<u32> {
        if is_late() && (self.began_late || is_last_phase()) {
            stalls::services_in_one_callback_for(patience())
        } else {
            Vec::new()
        }
    }
}
