//! The process as a whole: settings, start and stop, signals, and the commands of services.

pub mod command;
#[allow(unsafe_code)]
mod crash;
#[allow(unsafe_code)]
pub mod daemon;
mod ending;
mod events;
mod flush;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod metrics;
pub mod settings;
#[allow(unsafe_code)]
mod signals;
mod stalls;
mod start;
mod supervisor;
mod trace;

pub use events::{close_sockets, poll_sockets, stop_polling};
pub use start::{init, run};
