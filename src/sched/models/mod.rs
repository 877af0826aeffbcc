//! Loom models of the real mailbox, run queue, worker loop and directory code. `make loom` runs them,
//! and `make loom-mutants` shows that each fails when its protocol is broken.

mod workers;

use super::global_queue::GlobalQueue;
use super::idle::{Idle, ParkMode};
use super::mailbox::{Action, Mailbox};
use super::run_queue::RunQueue;
use crate::base::directory::{Directory, Editor};
use crate::base::fifo::Chain;
use loom::cell::UnsafeCell;
use loom::sync::atomic::{AtomicBool, Ordering::Relaxed};
use loom::thread;

/// One more than tokio's models allow.
const PREEMPTIONS: usize = 3;

fn model(body: impl Fn() + Send + Sync + 'static) {
    model_with(PREEMPTIONS, body);
}

fn model_with(preemptions: usize, body: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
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
        self.apply(self.mailbox.end_turn(Chain::default()));
    }

    /// Whoever is told to schedule runs the turn itself, reading one message of it.
    fn apply(&self, mut action: Action) {
        while action == Action::Schedule {
            let Some(turn) = self.mailbox.begin_turn() else {
                return;
            };
            edit(&self.read, |read| read.push(turn.first));
            action = self.mailbox.end_turn(turn.rest);
        }
        if action == Action::CleanUp {
            // `_release` uses the service's state too.
            edit(&self.read, |_| ());
            let mut left = self.mailbox.drain();
            edit(&self.bounced, |bounced| bounced.push(std::iter::from_fn(|| left.pop()).collect()));
        }
    }

    fn send(&self, address: u32, message: u32) -> bool {
        self.mailbox.push(address, message).map(|action| self.apply(action)).is_ok()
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
        service.apply(service.mailbox.close(1).unwrap());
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
            service.apply(service.mailbox.lift_bar(1));
        });
        let action = service.mailbox.end_turn(Chain::default());
        assert!(action == Action::Nothing || lifted.load(Relaxed));
        service.apply(action);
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
        let killer = thread::spawn(|| service.apply(service.mailbox.close(1).unwrap()));
        service.apply(service.mailbox.end_turn(Chain::default()));
        service.apply(service.mailbox.lift_bar(1));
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
                service.apply(service.mailbox.release().unwrap());
            }
        });
        service.apply(service.mailbox.close(1).unwrap());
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
        assert_eq!(service.mailbox.close(old), Some(Action::Nothing));
        assert_eq!(service.mailbox.end_turn(Chain::default()), Action::CleanUp);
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
        let (queue, loot) = (leak(RunQueue::<u8>::new(0)), leak(RunQueue::new(1)));
        queue.push_woken(&1);
        let thief = thread::spawn(|| [1, usize::MAX].map(|most| loot.steal(queue, most, 0)));
        queue.push_woken(&2);
        let mut taken = Vec::from_iter(queue.pop_woken());
        queue.push_woken(&3);
        queue.end_slice(0);
        taken.extend(std::iter::from_fn(|| queue.pop_front()).map(|runnable| runnable.task));
        thief.join().unwrap();
        taken.extend(std::iter::from_fn(|| loot.pop_front()).map(|runnable| runnable.task));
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
        assert_eq!(service.mailbox.push(1, 7), Ok(Action::Schedule));
        let thief = thread::spawn(|| service.apply(Action::Schedule));
        assert!(service.send(1, 8));
        service.apply(Action::Schedule);
        thief.join().unwrap();
        assert_eq!(edit(&service.read, std::mem::take), [7, 8]);
    });
}

#[test]
fn a_task_that_is_being_moved_is_in_one_queue_or_the_other() {
    model(|| {
        let (queue, global) = (leak(RunQueue::<u8>::new(0)), leak(GlobalQueue::new()));
        queue.push_woken(&1);
        let borrower = thread::spawn(|| queue.pop_any().or_else(|| global.pop()));
        queue.flush(global, 0);
        assert_eq!(borrower.join().unwrap(), Some(&1));
    });
}

#[test]
fn a_poller_is_counted_once_whether_picked_or_not() {
    model(|| {
        let idle = leak(Idle::new());
        idle.init(2);
        idle.change_limit(0, 2);
        idle.join();
        idle.transition_to_searching();
        idle.transition_to_parked(ParkMode::Poller);
        let notifier = thread::spawn(|| idle.notify(|| {}));
        idle.leave_poller();
        notifier.join().unwrap();
        idle.transition_from_searching();
        assert!(idle.awake() == 1 && idle.has_room());
    });
}

#[test]
fn the_watcher_never_sleeps_while_a_worker_is_awake() {
    model(|| {
        let idle = leak(Idle::new());
        idle.join();
        idle.transition_to_searching();
        idle.transition_to_parked(ParkMode::Poller);
        let worker = thread::spawn(|| idle.leave_poller());
        idle.park_watcher();
        worker.join().unwrap();
        assert_eq!(idle.awake(), 1);
    });
}
