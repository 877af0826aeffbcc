//! Loom models of the real mailbox, run queue, parking and directory code. `make loom` runs them,
//! and `make loom-mutants` shows that each fails when its protocol is broken.

use super::idle::{Bed, Idle};
use super::mailbox::{After, Claim, Mailbox, Turn};
use super::run_queue::RunQueue;
use crate::base::directory::{Directory, Editor};
use crate::base::fifo::Chain;
use loom::cell::UnsafeCell;
use loom::sync::atomic::{AtomicBool, Ordering::Relaxed};
use loom::thread;

/// One more than tokio's models allow.
const PREEMPTIONS: usize = 3;

fn model(body: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(PREEMPTIONS);
    builder.check(body);
}

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

/// A mailbox and the state that only its turns may touch. Loom reports any unordered access.
#[derive(Default)]
struct Service {
    mailbox: Mailbox<u32>,
    read: UnsafeCell<Vec<u32>>,
    bounced: UnsafeCell<Vec<Vec<u32>>>,
}

// SAFETY: that the mailbox orders all access to the cells is what the models check.
#[allow(unsafe_code)]
unsafe impl Sync for Service {}

#[allow(unsafe_code)]
fn edit<T, R>(cell: &UnsafeCell<T>, change: impl FnOnce(&mut T) -> R) -> R {
    // SAFETY: loom panics here if the access races with another.
    cell.with_mut(|value| change(unsafe { &mut *value }))
}

impl Service {
    fn start(&self, address: u32) {
        self.mailbox.open(address);
        self.follow(self.mailbox.end_turn(Chain::default()));
    }

    /// Whoever is told to schedule runs the turn itself, reading one message of it.
    fn follow(&self, mut after: After) {
        while after == After::Schedule {
            let single = |first| Some(Turn { first, rest: Chain::default(), overload: None });
            let Some(turn) = self.mailbox.begin_single_turn(|_| true).map_or_else(Claim::begin_turn, single)
            else {
                return;
            };
            edit(&self.read, |read| read.push(turn.first));
            after = self.mailbox.end_turn(turn.rest);
        }
        if after == After::CleanUp {
            // `_release` uses the service's state too.
            edit(&self.read, |_| ());
            let mut left = self.mailbox.drain();
            edit(&self.bounced, |bounced| bounced.push(std::iter::from_fn(|| left.pop()).collect()));
        }
    }

    fn send(&self, address: u32, message: u32) -> bool {
        self.mailbox.push(address, message).map(|after| self.follow(after)).is_ok()
    }
}

#[test]
fn every_message_is_read_once_in_its_senders_order() {
    model(|| {
        let service = leak(Service::default());
        service.start(1);
        let other = thread::spawn(|| assert!(service.send(1, 10)));
        assert!(service.send(1, 1) && service.send(1, 2));
        other.join().unwrap();
        let mut read = edit(&service.read, std::mem::take);
        assert_eq!(read.len(), 3);
        read.retain(|&message| message != 10);
        assert_eq!(read, [1, 2]);
    });
}

#[test]
fn a_send_that_races_with_exit_is_refused_read_or_bounced() {
    model(|| {
        let service = leak(Service::default());
        service.start(1);
        let sender = thread::spawn(|| [1, 2].into_iter().filter(|&n| service.send(1, n)).collect::<Vec<_>>());
        service.follow(service.mailbox.close(1).unwrap());
        let accepted = sender.join().unwrap();
        let clean_ups = edit(&service.bounced, std::mem::take);
        assert_eq!(clean_ups.len(), 1);
        assert_eq!([edit(&service.read, std::mem::take), clean_ups.concat()].concat(), accepted);
    });
}

#[test]
fn a_barred_service_reads_its_mail_once_the_bar_is_lifted() {
    model(|| {
        let (service, lifted) = (leak(Service::default()), leak(AtomicBool::new(false)));
        service.mailbox.open(1);
        assert!(service.mailbox.bar(1) && service.send(1, 1));
        let lifter = thread::spawn(|| {
            lifted.store(true, Relaxed);
            service.follow(service.mailbox.lift_bar(1));
        });
        let after = service.mailbox.end_turn(Chain::default());
        assert!(after == After::Nothing || lifted.load(Relaxed));
        service.follow(after);
        assert!(service.send(1, 2));
        lifter.join().unwrap();
        assert_eq!(edit(&service.read, std::mem::take), [1, 2]);
    });
}

#[test]
fn a_barred_service_that_exits_is_cleaned_up_once() {
    model(|| {
        let service = leak(Service::default());
        service.mailbox.open(1);
        assert!(service.mailbox.bar(1) && service.mailbox.bar(1) && service.send(1, 7));
        let killer = thread::spawn(|| service.follow(service.mailbox.close(1).unwrap()));
        service.follow(service.mailbox.end_turn(Chain::default()));
        service.follow(service.mailbox.lift_bar(1));
        killer.join().unwrap();
        assert_eq!(edit(&service.bounced, std::mem::take), [[7]]);
    });
}

#[test]
fn a_reference_taken_during_exit_delays_the_clean_up() {
    model(|| {
        let service = leak(Service::default());
        service.start(1);
        let holder = thread::spawn(|| {
            if service.mailbox.hold_at(1) {
                assert!(edit(&service.bounced, |clean_ups| clean_ups.is_empty()));
                service.follow(service.mailbox.release().unwrap());
            }
        });
        service.follow(service.mailbox.close(1).unwrap());
        holder.join().unwrap();
        assert_eq!(edit(&service.bounced, |clean_ups| clean_ups.len()), 1);
    });
}

#[test]
fn a_stale_lookup_never_reaches_the_next_tenant() {
    model(|| {
        let (directory, mut editor) = (leak(Directory::<Service>::new()), Editor::new(15));
        let service = editor.obtain();
        let old = editor.insert(directory, service).unwrap();
        service.mailbox.open(old);
        let sender =
            thread::spawn(move || directory.candidate(old).map(|found| found.mailbox.push(old, 7).is_ok()));

        editor.remove(directory, old);
        assert_eq!(service.mailbox.close(old), Some(After::Nothing));
        assert_eq!(service.mailbox.end_turn(Chain::default()), After::CleanUp);
        let bounced = service.mailbox.drain().len();
        service.mailbox.open(editor.insert(directory, service).unwrap());

        assert_eq!(sender.join().unwrap() == Some(true), bounced == 1);
        assert_eq!(service.mailbox.len(), 0);
    });
}

#[test]
fn a_lookup_finds_its_object_while_the_table_grows() {
    model(|| {
        let (directory, mut editor) = (leak(Directory::<u8>::new()), Editor::new(15));
        let first = editor.insert(directory, &1).unwrap();
        let reader = thread::spawn(move || assert_eq!(directory.candidate(first), Some(&1)));
        editor.insert(directory, &2);
        reader.join().unwrap();
    });
}

#[test]
fn each_task_is_taken_by_its_owner_or_a_thief() {
    model(|| {
        let queue = leak(RunQueue::<u8>::new());
        queue.push_next(&1);
        let thief = thread::spawn(|| [queue.steal_half(), queue.steal_all()].concat());
        queue.push_next(&2);
        let mut taken = Vec::from_iter(queue.pop_next());
        queue.push_next(&3);
        taken.extend(std::iter::from_fn(|| queue.pop_next().or_else(|| queue.pop_front())));
        taken.extend(thief.join().unwrap());
        taken.sort();
        taken.dedup();
        assert_eq!(taken, [&1, &2, &3]);
    });
}

#[test]
fn a_task_that_two_workers_took_runs_once() {
    model(|| {
        let service = leak(Service::default());
        service.start(1);
        assert_eq!(service.mailbox.push(1, 7), Ok(After::Schedule));
        let thief = thread::spawn(|| service.follow(After::Schedule));
        assert!(service.send(1, 8));
        service.follow(After::Schedule);
        thief.join().unwrap();
        assert_eq!(edit(&service.read, std::mem::take), [7, 8]);
    });
}

/// A worker's way to sleep. A lost wake-up leaves it parked, which loom reports as a deadlock.
fn search_until_found(idle: &Idle, queue: &RunQueue<u8>) {
    idle.join();
    idle.begin_search();
    while queue.pop_front().is_none() {
        idle.lie_down(Bed::Parked);
        if queue.backlog() > 0 {
            idle.notify(|| unreachable!("nobody is polling"));
        }
        idle.park();
    }
    idle.end_search();
}

#[test]
fn work_that_arrives_as_a_worker_lies_down_wakes_it() {
    model(|| {
        let (idle, queue) = (leak(Idle::new()), leak(RunQueue::new()));
        idle.set_limit(1);
        let worker = thread::spawn(|| search_until_found(idle, queue));
        queue.push_back(&1);
        idle.notify(|| unreachable!("nobody is polling"));
        worker.join().unwrap();
        assert_eq!(idle.awake(), 1);
    });
}

#[test]
fn a_poller_is_counted_once_whether_picked_or_not() {
    model(|| {
        let (idle, interrupted) = (leak(Idle::new()), leak(AtomicBool::new(false)));
        idle.set_limit(2);
        idle.join();
        idle.begin_search();
        idle.lie_down(Bed::Polling);
        let notifier = thread::spawn(|| idle.notify(|| interrupted.store(true, Relaxed)));
        idle.leave_poller();
        notifier.join().unwrap();
        idle.end_search();
        assert!(idle.awake() == 1 && idle.has_room());
    });
}

#[test]
fn the_watcher_never_sleeps_while_a_worker_is_awake() {
    model(|| {
        let idle = leak(Idle::new());
        idle.join();
        idle.begin_search();
        idle.lie_down(Bed::Polling);
        let worker = thread::spawn(|| idle.leave_poller());
        idle.rest_watcher();
        worker.join().unwrap();
        assert_eq!(idle.awake(), 1);
    });
}
