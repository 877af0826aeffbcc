//! Running a service's coroutines: one for each request, timer and fork.

pub mod abandon;
mod dispatch;
pub mod ending;
pub mod pool;
mod serve;
mod tasks;
mod token;

pub use dispatch::{deliver, receive, run_now, traceback};
pub use serve::{unknown_request, unknown_response};
pub use tasks::{Request, State, TaskId, Tasks, Wait, Wake};
pub use token::Token;
