//! Data that a peer has not taken: how much may wait, and for how long.
//!
//! Below `socket_send_limit` anything may wait. Past it, a peer is judged by what it has taken in the
//! last few seconds, and its writers are slowed to its pace, so the backlog has a ceiling.

use crate::base::clock::SECOND;
use crate::service::log;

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

    pub fn taken(&self) -> u64 {
        self.last_change.taken
    }

    pub fn stalled_for(&self) -> u64 {
        self.now - self.last_change.at
    }
}

pub(super) fn why_closed_socket_is_reset() -> String {
    format!("it is closed, and the peer has taken nothing for {} s", LONGEST_STALL_WHEN_CLOSED / SECOND)
}

pub(super) fn log_reset(owner: u32, id: i32, cause: &str, bytes: u64) {
    log::line(owner, format!("socket-server error: socket {id}: {cause}; {bytes} bytes are dropped."));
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
