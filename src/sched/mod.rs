//! Mailboxes, and the workers that run them. Nothing here knows what a service is.
//!
//! A task that a worker makes runnable stays with that worker, which is the fast case: no wake-up
//! and no cache line changes hands. Three things move it elsewhere:
//! - the worker *offers* its queue to others when it expects the task to wait (`worker`, `habit`),
//!   unless its tasks are too cheap to gain from that (`huddle`);
//! - the watcher takes the queue from a worker that stands still in one callback (`watcher`);
//! - a busy worker with a short queue evens it out with a long one.
//!
//! Only as many workers are awake as there are processors, plus one for each that is held up in a
//! callback (`idle`), and fewer if cheap work goes faster that way (`governor`). An idle worker waits for sockets and timers, and runs what they wake.

mod account;
#[cfg(not(loom))]
mod governor;
mod habit;
mod huddle;
mod idle;
mod mailbox;
mod meter;
#[cfg(all(test, loom))]
mod models;
mod run_queue;
#[cfg(not(loom))]
mod scheduler;
mod stretch;
#[cfg(not(loom))]
mod watcher;
#[cfg(not(loom))]
mod worker;

pub use account::Account;
pub use habit::Habit;
pub use mailbox::{After, Claim, Mailbox, Turn};
pub use meter::Meter;
#[cfg(not(loom))]
pub use {
    scheduler::{Events, Scheduler, Task},
    watcher::watch,
    worker::Worker,
};
