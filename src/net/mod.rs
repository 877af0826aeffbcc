//! Sockets: TCP, UDP and bound descriptors.
//!
//! Protocol: there is no request queue. A call takes the socket's lock and acts at once, on the
//! caller's thread, and so does the poller for each readiness event. Events are posted to the
//! owner under that lock. So requests and events keep their causal order for each socket, a write
//! cannot overtake another, and independent sockets share nothing.
//! Lock order: a socket, then a socket that it has just accepted, then anything else.

pub mod address;
mod backlog;
mod connector;
mod cork;
mod linger;
mod listener;
pub mod poller;
mod progress;
#[allow(unsafe_code)]
mod raw;
pub mod requests;
mod resolver;
mod socket;
mod stream;
mod sweeper;
mod table;
mod throttle;
pub mod totals;
mod traffic;
mod udp;
pub mod unsent;
mod upkeep;
mod write_queue;

pub use raw::BoundFd;
pub use socket::{Info, InfoType};
pub use write_queue::{Outgoing, Priority};
