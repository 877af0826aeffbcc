//! Data that a peer has not taken: how much may wait, and for how long.
//!
//! Below `socket_send_limit` anything may wait. Past it, a peer is judged by what it has taken in the
//! last few seconds, and its writers are slowed to its pace, so the backlog has a ceiling.

use super::socket::Socket;
use super::{linger, table};
use crate::base::clock::SECOND;

/// A peer that takes nothing for this long has stalled. Guessed: longer than a collector's pause,
/// or than TCP takes to get over a few losses in a row.
pub const STALLED: u64 = 5 * SECOND;
/// A peer that would need longer than this for its backlog only drips. The least that is "minutes".
const LONGEST_DRAIN: u64 = 120 * SECOND;
/// What may come on top of the limit. Guessed: only a bulk transfer writes half of this within
/// `STALLED`, so no other writer is ever slowed.
pub(super) const HEADROOM: usize = 64 << 20;
/// A closed socket's owner can no longer end it, so its peer may stall only this long. Guessed: far
/// beyond any pause that a live peer makes.
pub const LONGEST_STALL_WHEN_CLOSED: u64 = 300 * SECOND;

#[derive(Clone, Copy)]
struct Reading {
    at: u64,
    taken: u64,
}

/// A peer's progress, from when its backlog began. Its clock is the time that it has been watched.
pub struct Progress {
    now: u64,
    last_change: Reading,
    /// Two readings since the backlog passed the limit. Once there is that much history, the first
    /// is one to two times `STALLED` old.
    window: Option<(Reading, Reading)>,
}

impl Progress {
    /// `taken` counts the bytes that the peer has taken in the socket's whole life.
    pub fn new(taken: u64) -> Self {
        Self { now: 0, last_change: Reading { at: 0, taken }, window: None }
    }

    /// Takes a reading, `passed` after the last. True if the peer has to be reset.
    pub fn is_too_slow(&mut self, passed: u64, taken: u64, backlog: u64, limit: u64) -> bool {
        self.now += passed;
        let reading = Reading { at: self.now, taken };
        if taken != self.last_change.taken {
            self.last_change = reading;
        }
        if backlog <= limit {
            self.window = None;
            return false;
        }
        let (older, newer) = self.window.get_or_insert((reading, reading));
        if self.now - newer.at >= STALLED {
            *older = std::mem::replace(newer, reading);
        }
        let (watched, lately) = (self.now - older.at, taken.saturating_sub(older.taken));
        let drips =
            u128::from(backlog) * u128::from(watched) > u128::from(lately) * u128::from(LONGEST_DRAIN);
        self.stalled_for() >= STALLED || (watched >= STALLED && drips)
    }

    pub fn stalled_for(&self) -> u64 {
        self.now - self.last_change.at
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
        let written = |socket: &mut Socket| {
            let stalled = socket.progress.as_ref().filter(|progress| progress.stalled_for() >= STALLED);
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
        left.add(Bytes { queued: 0, in_kernel: linger::sweep(0) }, true);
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

    /// The second in which a peer is reset, if that is within ten minutes.
    fn reset_at(backlog: impl Fn(u64) -> u64, rate: impl Fn(u64) -> u64) -> Option<u64> {
        let (mut progress, mut taken) = (Progress::new(0), 0);
        (1..600).find(|&second| {
            taken += rate(second);
            progress.is_too_slow(SECOND, taken, backlog(second), LIMIT)
        })
    }

    fn at_the_ceiling(_second: u64) -> u64 {
        LIMIT + HEADROOM as u64
    }

    #[test]
    fn a_peer_that_keeps_reading_is_kept() {
        assert_eq!(reset_at(at_the_ceiling, |_| 3 * MIB), None);
        assert_eq!(reset_at(at_the_ceiling, |second| if second % 5 == 0 { 30 * MIB } else { 0 }), None);
        assert_eq!(reset_at(|_| LIMIT, |_| 0), None);
    }

    #[test]
    fn a_pause_below_the_limit_is_not_held_against_a_peer() {
        for pause in 1..30 {
            let backlog = |second| if second <= pause { LIMIT } else { at_the_ceiling(second) };
            assert_eq!(reset_at(backlog, |second| if second <= pause { 0 } else { 3 * MIB }), None);
        }
    }

    #[test]
    fn a_peer_that_stalls_or_drips_is_reset_whatever_it_took_before() {
        assert_eq!(reset_at(at_the_ceiling, |_| 0), Some(5));
        assert_eq!(reset_at(at_the_ceiling, |_| 2 * MIB), Some(6));
        assert_eq!(reset_at(at_the_ceiling, |second| if second <= 2 { 1000 * MIB } else { 0 }), Some(7));
    }
}
