//! Figures for all sockets together.

use super::socket::Role;
use super::traffic::{RECEIVED, SENT};
use super::{linger, table};
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Default)]
pub struct Totals {
    /// Sockets by role.
    pub counts: BTreeMap<&'static str, usize>,
    pub throttled: usize,
    pub unsent: usize,
    pub received: u64,
    pub sent: u64,
}

pub fn read() -> Totals {
    let roles = ["listener", "connecting", "tcp", "udp", "bound"];
    let mut totals = Totals { counts: roles.map(|role| (role, 0)).into(), ..Totals::default() };
    for id in table::ids() {
        table::with(id, |socket| {
            socket.harvest();
            let role = match socket.role {
                Role::Listener { .. } => "listener",
                Role::Connecting { .. } => "connecting",
                Role::Accepted | Role::Stream => "tcp",
                Role::Udp { .. } => "udp",
                Role::Bound => "bound",
            };
            *totals.counts.entry(role).or_default() += 1;
            totals.throttled += usize::from(socket.throttled);
            totals.unsent += socket.queue.bytes();
        });
    }
    totals.counts.insert("lingering", linger::count());
    Totals { received: RECEIVED.load(Relaxed), sent: SENT.load(Relaxed), ..totals }
}
