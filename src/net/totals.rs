//! Figures for all sockets together. A socket counts its own traffic, which joins the totals when
//! they are read and when it is freed, so sending and receiving write nothing shared.

use super::socket::{Role, Socket, Traffic};
use super::{linger, table};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

static RECEIVED: AtomicU64 = AtomicU64::new(0);
static SENT: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
pub struct Totals {
    /// Sockets by role.
    pub counts: BTreeMap<&'static str, usize>,
    pub throttled: usize,
    pub unsent: usize,
    pub received: u64,
    pub sent: u64,
}

pub(super) fn harvest(socket: &mut Socket) {
    let add = |total: &AtomicU64, traffic: &mut Traffic| {
        total.fetch_add(traffic.amount - std::mem::replace(&mut traffic.harvested, traffic.amount), Relaxed)
    };
    // A listener counts connections.
    if !matches!(socket.role, Role::Listener { .. }) {
        add(&RECEIVED, &mut socket.received);
        add(&SENT, &mut socket.sent);
    }
}

pub fn read() -> Totals {
    let roles = ["listener", "connecting", "tcp", "udp", "bound"];
    let mut totals = Totals { counts: roles.map(|role| (role, 0)).into(), ..Totals::default() };
    for id in table::ids() {
        table::with(id, |socket| {
            harvest(socket);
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
