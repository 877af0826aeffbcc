//! The load generator. It checks every byte that comes back, and that nothing is missing at the end.

pub mod accept;
mod fleet;
mod frames;
pub mod game;
pub mod tcp;
pub mod udp;

use crate::window::PATIENCE;
use anyhow::{Result, ensure};
use mio::{Events, Poll};
use std::io::ErrorKind;
use std::time::Duration;

/// What every TCP server sends first, so that a client knows that it is being served.
pub const GREETING: &[u8] = b"!";
/// Holds any datagram, and several of the bulk transfer's writes.
pub const READ_SIZE: usize = 256 * 1024;
const EVENTS_PER_WAIT: usize = 1024;

fn await_events(poll: &mut Poll, events: &mut Events) -> Result<()> {
    match poll.poll(events, Some(PATIENCE)) {
        Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(()),
        outcome => outcome?,
    }
    ensure!(!events.is_empty(), "the server stopped answering");
    Ok(())
}

/// The readings that describe `latencies`, of which there must be some.
fn percentiles(mut latencies: Vec<Duration>) -> String {
    latencies.sort_unstable();
    let percentile = |share: usize| latencies[latencies.len() * share / 100].as_secs_f64();
    format!("p50={} p99={} samples={}", percentile(50), percentile(99), latencies.len())
}

/// Makes closing send a reset, so that no port is left in TIME_WAIT to slow down later runs.
fn leave_no_trace(stream: impl std::os::fd::AsFd) -> Result<()> {
    let at_once = Some(Duration::ZERO);
    Ok(rustix::net::sockopt::set_socket_linger(stream, at_once)?)
}
