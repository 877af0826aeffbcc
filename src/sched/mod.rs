//! Mailboxes, and the workers that run them. Nothing here knows what a service is.
//!
//! A task that a worker makes runnable stays with that worker, which is the fast case: no wake-up
//! and no cache line changes hands. `docs/architecture.md` says when it moves, and maps these files.

mod catch_up;
mod global_queue;
mod habit;
mod idle;
mod mailbox;
#[cfg_attr(loom, path = "models/meter.rs")]
mod meter;
#[cfg(all(test, loom))]
mod models;
mod run_queue;
mod scheduler;
mod stall;
mod steal_backoff;
#[cfg(not(loom))]
mod watcher;
mod worker;

pub use habit::Habit;
pub use mailbox::{Action, Mailbox, Turn};
pub use meter::Meter;
pub use scheduler::{Events, Outcome, Scheduler, Task};
pub use stall::{Cause, Stall};
#[cfg(not(loom))]
pub use watcher::watch;
pub use worker::Worker;
