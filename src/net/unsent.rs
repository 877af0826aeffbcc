//! Data that a peer has not taken: how much may wait, and for how long.
//!
//! Below `socket_send_limit` anything may wait. Past it, a peer is judged by what it took in the
//! last few seconds. Until it has been watched for that long, the backlog may grow only as its
//! progress warrants, and a writer that is faster than that waits.

use super::socket::Socket;
use super::{linger, table};
use crate::base::clock::{self, SECOND};

/// A peer that takes nothing for this long has stalled. Guessed: longer than a collector's pause,
/// or than TCP takes to get over a few losses in a row.
pub const STALLED: u64 = 5 * SECOND;
/// A peer that would need longer than this for its backlog only drips.
const LONGEST_DRAIN: u64 = 120 * SECOND;
/// What may come on top of the limit with no progress at all. Only a bulk transfer writes this much
/// within `STALLED`, so no other writer ever waits.
const HEADROOM: u64 = 64 << 20;
/// A closed socket's owner can no longer end it, so its peer may stall only this long. Guessed: far
/// beyond any pause that a live peer makes.
pub const LONGEST_STALL_WHEN_CLOSED: u64 = 300 * SECOND;

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Accept,
    Wait,
    TooSlow,
}

#[derive(Clone, Copy)]
struct Reading {
    at: u64,
    taken: u64,
}

/// A peer's progress, from when its backlog began.
pub struct Progress {
    /// Once there is that much history, `older` is one to two times `STALLED` old.
    older: Reading,
    newer: Reading,
    last_change: Reading,
    /// What it had taken when the backlog passed the limit.
    taken_at_limit: Option<u64>,
}

impl Progress {
    /// `taken` counts the bytes that the peer has taken in the socket's whole life.
    pub fn new(at: u64, taken: u64) -> Self {
        let first = Reading { at, taken };
        Self { older: first, newer: first, last_change: first, taken_at_limit: None }
    }

    pub fn judge(&mut self, now: u64, taken: u64, backlog: u64, limit: u64) -> Verdict {
        let reading = Reading { at: now, taken };
        if taken != self.last_change.taken {
            self.last_change = reading;
        }
        if now.saturating_sub(self.newer.at) >= STALLED {
            self.older = std::mem::replace(&mut self.newer, reading);
        }
        if backlog <= limit {
            self.taken_at_limit = None;
            return Verdict::Accept;
        }
        let (watched, lately) = (now.saturating_sub(self.older.at), taken.saturating_sub(self.older.taken));
        let drips =
            u128::from(backlog) * u128::from(watched) > u128::from(lately) * u128::from(LONGEST_DRAIN);
        let past_limit = taken.saturating_sub(*self.taken_at_limit.get_or_insert(taken));
        if self.stalled_for(now) >= STALLED || (watched >= STALLED && drips) {
            Verdict::TooSlow
        } else if backlog - limit > HEADROOM + lately.min(past_limit) * (LONGEST_DRAIN / STALLED) {
            Verdict::Wait
        } else {
            Verdict::Accept
        }
    }

    pub fn stalled_for(&self, now: u64) -> u64 {
        now.saturating_sub(self.last_change.at)
    }
}

/// Everything that had been written at one moment. Later writes do not count, so it comes to an end.
pub struct Unsent(Vec<Written>);

struct Written {
    id: i32,
    /// In the socket's whole life.
    bytes: u64,
    /// What the peer had taken, if it had stalled by that moment.
    stalled_at: Option<u64>,
}

#[derive(Clone, Copy, Default)]
pub struct Bytes {
    /// These would be lost with the process.
    pub queued: u64,
    pub in_kernel: u64,
}

#[derive(Default)]
pub struct Left {
    pub all: Bytes,
    /// Without the peers that had stalled already and have taken nothing since.
    pub for_live_peers: Bytes,
    /// That have bytes queued.
    pub sockets: usize,
}

impl Unsent {
    pub fn now() -> Self {
        let now = clock::real_uptime();
        let written = |socket: &mut Socket| {
            let stalled = socket.progress.as_ref().filter(|progress| progress.stalled_for(now) >= STALLED);
            Written {
                id: socket.id,
                bytes: socket.sent.amount + socket.queue.bytes() as u64,
                stalled_at: stalled.map(|progress| progress.last_change.taken),
            }
        };
        Self(table::ids().into_iter().filter_map(|id| table::with(id, written)).collect())
    }

    pub fn left(&mut self) -> Left {
        let mut left = Left::default();
        self.0.retain(|written| {
            let is_left = |socket: &mut Socket| {
                let (sent, taken) = (socket.sent.amount, socket.taken());
                let queued = written.bytes.saturating_sub(sent).min(socket.queue.bytes() as u64);
                let in_kernel = written.bytes.min(sent).saturating_sub(taken);
                left.add(Bytes { queued, in_kernel }, written.stalled_at != Some(taken));
                queued + in_kernel > 0
            };
            table::with(written.id, is_left) == Some(true)
        });
        // Last, because a socket that has just been closed moves there.
        left.add(Bytes { queued: 0, in_kernel: linger::sweep() }, true);
        left
    }
}

impl Left {
    fn add(&mut self, bytes: Bytes, is_live: bool) {
        self.sockets += usize::from(bytes.queued > 0);
        for sum in std::iter::once(&mut self.all).chain(is_live.then_some(&mut self.for_live_peers)) {
            sum.queued += bytes.queued;
            sum.in_kernel += bytes.in_kernel;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;
    const LIMIT: u64 = 256 * MIB;

    /// A writer offers `total` at 2 GiB a second, and the peer takes `rate(second)` bytes a second.
    /// Returns whether all of it arrived, and the largest backlog in MiB.
    fn transfer(total: u64, rate: impl Fn(u64) -> u64) -> (bool, u64) {
        let (mut progress, mut written, mut taken, mut peak) = (Progress::new(0, 0), 0, 0, 0);
        for millisecond in 0.. {
            match progress.judge(millisecond * SECOND / 1000, taken, written - taken, LIMIT) {
                Verdict::Accept => written = total.min(written + 2 * MIB),
                Verdict::Wait => {}
                Verdict::TooSlow => break,
            }
            peak = peak.max(written - taken);
            taken = written.min(taken + rate(millisecond / 1000) / 1000);
            if taken == total {
                break;
            }
        }
        (taken == total, peak / MIB)
    }

    #[test]
    fn a_peer_that_keeps_reading_gets_it_all() {
        assert!(transfer(400 * MIB, |_| 120 * MIB).0);
        assert!(transfer(400 * MIB, |_| 5 * MIB).0);
        assert!(transfer(4000 * MIB, |second| if second < 3 { 0 } else { 100 * MIB }).0);
        assert!(transfer(LIMIT, |second| if second < 200 { 0 } else { MIB }).0);
    }

    #[test]
    fn a_peer_that_stalls_or_drips_is_cut_off_near_the_limit() {
        assert_eq!(transfer(u64::MAX, |_| 0), (false, 322));
        assert!(matches!(transfer(u64::MAX, |_| 100 << 10), (false, ..340)));
        assert!(matches!(transfer(u64::MAX, |_| MIB), (false, ..450)));
        assert!(!transfer(1000 * MIB, |second| if second < 2 { 100 * MIB } else { 0 }).0);
    }
}
