//! How a worker finds tasks that are not its own, and parks when there are none.

use super::Worker;
use crate::base::clock::MICROSECOND;
use crate::base::sync::thread;
use crate::sched::idle::ParkMode;
use crate::sched::scheduler::{PollToken, Remote, Task};
use std::sync::atomic::Ordering::Relaxed;

/// The poller spins this long if its last wait was no longer. That covers a loopback round trip
/// with a sleeping peer (measured: 45 µs), and never happens at light load.
const POLL_SPIN: u64 = 100 * MICROSECOND;

impl<T: Task> Worker<T> {
    /// Returns once it has found work, or false when the scheduler stops. A worker that is
    /// `surplus` parks before it looks.
    #[inline(never)]
    pub(super) fn search(&self, mut surplus: bool) -> bool {
        let (scheduler, idle) = (self.scheduler, &self.scheduler.idle);
        if let Some((victim, stolen_at)) = self.last_steal.take() {
            victim.judge(self.since(stolen_at), self.meter.lap_start());
        }
        self.catch_up.end();
        self.remote.hot.heartbeat.store(0, Relaxed);
        self.withdraw_offer();
        idle.transition_to_searching();
        while !idle.is_stopping() {
            if !std::mem::take(&mut surplus) && self.find_work() {
                idle.transition_from_searching();
                // Delivering may take long. A searcher would keep everyone else asleep meanwhile.
                self.beat();
                self.take_in_work();
                self.notify_if_work_is_left(false);
                self.beat();
                self.queued_since.set(self.mark());
                return true;
            }
            // In the poller, one too many would be back at the next event.
            match (!idle.is_over_limit()).then(|| scheduler.take_token()).flatten() {
                Some(token) => self.wait_for_events(&token),
                None => {
                    self.transition_to_parked(ParkMode::Thread(&self.parker));
                    idle.park(&self.parker);
                }
            }
        }
        false
    }

    fn find_work(&self) -> bool {
        if self.scheduler.global.waiting() > 0 || self.scheduler.shared().events.has_collected() {
            return true;
        }
        if self.queue().is_empty() && !self.scheduler.idle.is_over_limit() {
            for victim in self.other_workers().filter(|remote| remote.has_offer()) {
                let half = victim.hot.queue.waiting().div_ceil(2).max(1);
                self.queue().steal(&victim.hot.queue, half, self.meter.now());
                if !self.queue().is_empty() {
                    self.meter.lap();
                    self.last_steal.set(Some((&victim.steal_backoff, self.mark())));
                    break;
                }
            }
        }
        !self.queue().is_empty()
    }

    pub(super) fn other_workers(&self) -> impl Iterator<Item = &'static Remote<T>> {
        let remotes = &self.scheduler.shared().remotes;
        self.neighbour.set((self.neighbour.get() + 1) % remotes.len());
        let (before, after) = remotes.split_at(self.neighbour.get());
        after.iter().chain(before).filter(|remote| !std::ptr::eq(*remote, self.remote))
    }

    pub(super) fn notify_if_work_is_left(&self, poller_is_work: bool) {
        let scheduler = self.scheduler;
        if scheduler.idle.has_room()
            && (scheduler.has_public_work() || (poller_is_work && scheduler.is_token_free()))
        {
            scheduler.notify();
        }
    }

    fn transition_to_parked(&self, mode: ParkMode) {
        self.queue().trim();
        T::before_park();
        self.scheduler.idle.transition_to_parked(mode);
        self.notify_if_work_is_left(true);
    }

    fn wait_for_events(&self, token: &PollToken) {
        let (scheduler, idle) = (self.scheduler, &self.scheduler.idle);
        let start = self.meter.now();
        let waited = || self.meter.now().wrapping_sub(start);
        // With every processor taken, spinning delays what it waits for.
        if idle.awake() < idle.limit() && self.last_poll_wait.get() <= POLL_SPIN {
            while waited() < POLL_SPIN {
                scheduler.poll(token, self.meter.now());
                if scheduler.has_public_work() {
                    return;
                }
                // Whoever we are waiting for may need this very processor.
                thread::yield_now();
            }
        }
        scheduler.global.trim();
        self.transition_to_parked(ParkMode::Poller);
        // The interrupt of an earlier stop may have gone to another poll.
        if !idle.is_stopping() {
            scheduler.shared().events.collect(None);
        }
        self.last_poll_wait.set(waited());
        scheduler.polled_at.store(self.meter.now(), Relaxed);
        idle.leave_poller();
    }
}
