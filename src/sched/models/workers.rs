//! The real worker loop on two threads, with no watcher. Each model ends only if its last task runs,
//! so a lost wake-up shows as a deadlock.

use super::{leak, model_with};
use crate::base::clock::MILLISECOND;
use crate::base::spin::{Guard, SpinLock};
use crate::sched::habit::Observation;
use crate::sched::{Events, Habit, Outcome, Scheduler, Task, Worker};
use loom::sync::atomic::{AtomicBool, Ordering::Relaxed};
use loom::thread;
use std::sync::OnceLock;
use std::time::Duration;

/// As in tokio's models.
const PREEMPTIONS: usize = 2;

struct Job {
    habit: Habit,
    body: Box<dyn Fn(&Worker<Job>) + Sync>,
}

impl Task for Job {
    type WorkerData = ();

    fn run(&'static self, worker: &Worker<Self>) -> Outcome {
        (self.body)(worker);
        worker.end_message();
        Outcome::Idle
    }

    fn habit(&self) -> &Habit {
        &self.habit
    }
}

fn job(body: impl Fn(&Worker<Job>) + Sync + 'static) -> &'static Job {
    leak(Job { habit: Habit::default(), body: Box::new(body) })
}

/// A job whose last turns took long, and lingered or blocked.
fn slow_job(lingered: bool, blocked: bool, body: impl Fn(&Worker<Job>) + Sync + 'static) -> &'static Job {
    let job = job(body);
    (0..2).for_each(|_| job.habit.observe(Observation { took: MILLISECOND, lingered, blocked }));
    job
}

#[derive(Default)]
struct Kernel {
    readable: bool,
    interrupted: bool,
    last_job_ran: bool,
    /// Loom's own mutex cannot be mixed with `unpark`.
    waiters: Vec<thread::Thread>,
}

/// A scheduler, and one socket whose event wakes the last job.
struct Node {
    scheduler: Scheduler<Job>,
    kernel: SpinLock<Kernel>,
    collected: AtomicBool,
    last_job: OnceLock<&'static Job>,
}

impl Events for Node {
    fn collect(&self, timeout: Option<Duration>) {
        if self.has_collected() {
            return;
        }
        let mut kernel = self.wait_until(|kernel| timeout.is_some() || kernel.readable || kernel.interrupted);
        kernel.interrupted = false;
        if std::mem::take(&mut kernel.readable) {
            self.collected.swap(true, Relaxed);
        }
    }

    fn has_collected(&self) -> bool {
        self.collected.load(Relaxed)
    }

    fn deliver_next(&self) -> bool {
        let delivered = self.has_collected() && self.collected.swap(false, Relaxed);
        if delivered {
            self.scheduler.inject(self.last_job());
        }
        delivered
    }

    fn interrupt(&self) {
        self.change(|kernel| kernel.interrupted = true);
    }
}

impl Node {
    fn new(processors: u32) -> &'static Self {
        let node = leak(Self {
            scheduler: Scheduler::new(),
            kernel: SpinLock::default(),
            collected: AtomicBool::new(false),
            last_job: OnceLock::new(),
        });
        node.last_job.get_or_init(|| {
            job(|_| {
                node.change(|kernel| kernel.last_job_ran = true);
                node.scheduler.stop();
            })
        });
        node.scheduler.init(2, node);
        node.scheduler.set_processors(processors);
        node
    }

    fn last_job(&self) -> &'static Job {
        self.last_job.get().unwrap()
    }

    fn change(&self, change: impl FnOnce(&mut Kernel)) {
        let mut kernel = self.kernel.lock();
        change(&mut kernel);
        kernel.waiters.drain(..).for_each(|waiter| waiter.unpark());
    }

    fn wait_until(&self, holds: impl Fn(&Kernel) -> bool) -> Guard<'_, Kernel> {
        loop {
            let mut kernel = self.kernel.lock();
            if holds(&kernel) {
                return kernel;
            }
            kernel.waiters.push(thread::current());
            drop(kernel);
            thread::park();
        }
    }

    fn block_until_the_last_job_has_run(&self) {
        self.wait_until(|kernel| kernel.last_job_ran);
    }

    /// Runs workers to their end, beside `outside`. Loom cannot have three threads at one spin lock.
    fn run<const N: usize>(&'static self, workers: [usize; N], outside: impl FnOnce()) {
        let work = move |index| thread::spawn(move || Worker::new(&self.scheduler, index, ()).run());
        let workers = workers.map(work);
        outside();
        workers.into_iter().for_each(|worker| worker.join().unwrap());
        assert!(self.kernel.lock().last_job_ran);
    }
}

#[test]
fn an_injected_task_wakes_a_worker() {
    model_with(PREEMPTIONS, || {
        let node = Node::new(1);
        node.run([0], || node.scheduler.inject(node.last_job()));
    });
}

#[test]
fn the_last_worker_to_park_is_in_the_poller() {
    model_with(PREEMPTIONS, || {
        let node = Node::new(1);
        node.change(|kernel| kernel.readable = true);
        node.run([0, 1], || {});
    });
}

#[test]
fn a_worker_that_blocks_hands_the_poller_over() {
    model_with(PREEMPTIONS, || {
        let node = Node::new(1);
        node.scheduler.inject(slow_job(false, true, |_| {
            node.change(|kernel| kernel.readable = true);
            node.block_until_the_last_job_has_run();
        }));
        node.run([0, 1], || {});
    });
}

#[test]
fn a_worker_that_blocks_hands_its_queue_over() {
    model_with(PREEMPTIONS, || {
        let node = Node::new(1);
        let blocker = slow_job(false, true, |_| node.block_until_the_last_job_has_run());
        node.scheduler.inject(job(move |worker| {
            [blocker, node.last_job()].into_iter().for_each(|job| worker.schedule(job))
        }));
        node.run([0, 1], || {});
    });
}

#[test]
fn an_offer_is_taken_while_its_worker_lingers() {
    model_with(PREEMPTIONS, || {
        let node = Node::new(2);
        node.scheduler.inject(slow_job(true, false, |worker| {
            worker.schedule(node.last_job());
            node.block_until_the_last_job_has_run();
        }));
        node.run([0, 1], || {});
    });
}
