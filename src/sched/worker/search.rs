//! How a worker finds tasks that are not its own, and sleeps when there are none.

use super::Worker;
use crate::base::clock::MICROSECOND;
use crate::sched::habit::Pace;
use crate::sched::idle::Bed;
use crate::sched::scheduler::{Lane, Scheduler, Seat, Task};
use std::sync::atomic::Ordering::Relaxed;

/// Injected or stranded tasks that a busy worker takes at once. From crossbeam-deque.
const ADOPTED_BATCH: usize = 32;
/// The poller spins this long if its last wait was no longer. That covers a loopback round trip
/// with a sleeping peer (measured: 45 µs), and never happens at light load.
const POLL_SPIN: u64 = 100 * MICROSECOND;

impl<T: Task> Worker<T> {
    /// Returns with a task in the queue, or false when the scheduler stops.
    #[inline(never)]
    pub(super) fn find_work(&self, mut surplus: bool) -> bool {
        let scheduler = self.scheduler;
        self.end_stretch();
        self.gauge.ran_dry(self.meter.lap_start());
        self.lane.busy.since.store(0, Relaxed);
        self.withdraw_offer();
        scheduler.idle.begin_search();
        while !scheduler.idle.is_stopping() {
            if !std::mem::take(&mut surplus) && self.search() {
                scheduler.idle.end_search();
                self.pass_on_work();
                self.lap();
                self.backlog_since.set(self.mark());
                self.chores_at.set(self.mark());
                return true;
            }
            match scheduler.take_seat() {
                Some(seat) => self.wait_for_events(seat),
                None => {
                    self.lie_down(Bed::Parked);
                    scheduler.idle.park();
                }
            }
        }
        false
    }

    fn search(&self) -> bool {
        let idle = &self.scheduler.idle;
        if self.queue().is_empty() && self.scheduler.has_ownerless_work() {
            self.adopt();
        }
        if self.queue().is_empty() && idle.awake() <= idle.limit() {
            for lane in self.other_lanes().filter(|lane| lane.has_offer()) {
                let stolen = lane.busy.queue.steal_half();
                if !stolen.is_empty() {
                    self.queue().extend_back(&stolen);
                    self.gauge.stole_from(&lane.huddle, self.meter.now());
                    break;
                }
            }
        }
        !self.queue().is_empty()
    }

    /// Injected and stranded tasks take turns to go first, but get no more than half of the slices.
    #[cold]
    pub(super) fn adopt(&self) {
        let Scheduler { injected, stranded, .. } = self.scheduler;
        let their_turn = !self.adopted_stranded.get() || injected.backlog() == 0;
        self.adopted_stranded.set(their_turn && stranded.backlog() > 0);
        let source = if self.adopted_stranded.get() { stranded } else { injected };
        let share = source.backlog().div_ceil(self.scheduler.idle.awake().max(1) as usize);
        // A task behind a slow one would be stranded again, and lose its place each time.
        let tasks = source.steal_until(share.min(ADOPTED_BATCH), |task| task.habit().pace() != Pace::Quick);
        self.adoption_pause.set(tasks.len() + tasks.len().min(self.queue().backlog()));
        self.queue().extend_front(&tasks);
    }

    pub(super) fn other_lanes(&self) -> impl Iterator<Item = &'static Lane<T>> {
        let lanes = &self.scheduler.crew().lanes;
        self.neighbour.set((self.neighbour.get() + 1) % lanes.len());
        let (before, after) = lanes.split_at(self.neighbour.get());
        after.iter().chain(before).filter(|lane| !std::ptr::eq(*lane, self.lane))
    }

    fn pass_on_work(&self) {
        if self.scheduler.idle.has_room() && self.scheduler.has_public_work() {
            self.scheduler.notify();
        }
    }

    fn lie_down(&self, bed: Bed) {
        self.queue().trim();
        crate::memory::heap::trim();
        self.scheduler.idle.lie_down(bed);
        self.pass_on_work();
    }

    fn wait_for_events(&self, seat: Seat) {
        let scheduler = self.scheduler;
        let (idle, crew) = (&scheduler.idle, scheduler.crew());
        let start = self.meter.now();
        let waited = || self.meter.now().wrapping_sub(start);
        // With every processor taken, spinning delays what it waits for. One over the limit may not steal.
        let may_spin = idle.awake() < crew.machine && idle.awake() <= idle.limit();
        if may_spin && self.last_poll_wait.get() <= POLL_SPIN {
            while waited() < POLL_SPIN {
                if scheduler.poll(&seat, self.meter.now()) || scheduler.has_public_work() {
                    return;
                }
                // Whoever we are waiting for may need this very processor.
                std::thread::yield_now();
            }
        }
        scheduler.injected.trim();
        scheduler.stranded.trim();
        self.lie_down(Bed::Polling);
        // The interrupt of an earlier stop may have gone to another poll.
        let ready = !idle.is_stopping() && crew.events.wait(true);
        self.last_poll_wait.set(waited());
        idle.leave_poller();
        scheduler.polled_at.store(self.meter.now(), Relaxed);
        if ready {
            crew.events.deliver();
        }
    }
}
