//! Services: their life, their names, and the messages between them.

pub mod bookmark;
pub mod census;
pub mod context;
pub mod dispatch;
pub mod env;
pub mod harbor;
pub mod hold;
pub mod kind;
pub mod lifecycle;
pub mod loan;
pub mod log;
#[allow(unsafe_code)]
mod logger;
#[allow(unsafe_code)]
pub mod message;
pub mod message_log;
#[allow(unsafe_code)]
pub mod module;
pub mod names;
pub mod registry;
pub mod send;
#[allow(unsafe_code)]
pub mod socket_event;
pub mod socket_write;
pub mod stop;
pub mod stop_mail;
pub mod stop_replies;
pub mod trace;
pub mod worker_status;

pub use context::Context;
pub use message::Message;
