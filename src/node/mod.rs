//! The process as a whole: settings, start and stop, signals, and the commands of services.

pub mod command;
#[allow(unsafe_code)]
mod crash;
#[allow(unsafe_code)]
pub mod daemon;
mod deadline;
mod ending;
mod events;
mod flush;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod graceful;
mod metrics;
mod report;
pub mod settings;
#[allow(unsafe_code)]
mod signal_pipe;
#[allow(unsafe_code)]
mod signals;
mod stalls;
mod start;
mod supervisor;
mod threads;
mod trace;

pub use ending::close_sockets;
pub use events::{poll_sockets, stop_polling};
pub use start::{init, own_process, run};
