//! A socket whose peer is behind: slowing its writers, and resetting a peer that is too slow.
//!
//! Protocol: a writer is held under the socket's lock, and only while the backlog is past the mark.
//! The socket owns the holds. Whatever shrinks the backlog, closes the socket or frees it drops them,
//! and the sweeper, which has every socket with a backlog, frees one whose peer is too slow.

use super::progress::{HEADROOM, LONGEST_STALL_WHEN_CLOSED, Progress, log_reset, why_closed_socket_is_reset};
use super::socket::{Role, Socket, half_closes};
use super::{raw, sweeper};
use crate::service::hold::Hold;
use socket2::SockRef;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

/// Past this backlog a writing service is held: `socket_send_limit` and half the headroom.
static MARK: AtomicUsize = AtomicUsize::new(usize::MAX - HEADROOM);

pub(super) fn set_limit(bytes: usize) {
    MARK.store(bytes + HEADROOM / 2, Relaxed);
}

impl Socket {
    pub(super) fn is_past_mark_with(&self, more: usize) -> bool {
        self.queue.memory() + more > MARK.load(Relaxed)
    }

    /// True at the ceiling, where a writer has to wait inside its call.
    #[cold]
    pub(super) fn is_full(&mut self) -> bool {
        if self.closing || self.queue.memory() < MARK.load(Relaxed) + HEADROOM / 2 {
            return false;
        }
        // The writer may be the only thread that could have polled.
        if matches!(self.role, Role::Stream | Role::Bound) {
            self.flush();
            self.watch();
        }
        // In case the sweeper could not be started.
        sweeper::list(None);
        true
    }

    /// Call after a write that may have passed the mark.
    #[cold]
    pub(super) fn hold_writer(&mut self, writer: u32) {
        if self.holds_writers() && !self.held.iter().any(|hold| hold.handle == writer) {
            self.held.extend(Hold::after_this_message(writer));
        }
    }

    /// A closed socket's backlog can no longer grow.
    fn holds_writers(&self) -> bool {
        !self.closing && self.is_past_mark_with(0)
    }

    /// Call when the backlog may have shrunk.
    pub(super) fn release_writers(&mut self) {
        if !self.held.is_empty() && !self.holds_writers() {
            self.held = Vec::new();
        }
    }

    /// Bytes that the peer has taken, in the socket's whole life.
    pub(super) fn taken(&self) -> u64 {
        let in_kernel = self.fd.as_ref().filter(|_| self.is_connection()).map_or(0, raw::unacknowledged);
        self.sent.amount.saturating_sub(in_kernel)
    }

    /// Resets a peer that is too slow.
    pub(super) fn judge_peer(&mut self, passed: u64) {
        let (taken, limit) = (self.taken(), MARK.load(Relaxed) - HEADROOM / 2);
        let passed = if self.progress.is_some() { passed } else { 0 };
        let progress = self.progress.get_or_insert_with(|| Box::new(Progress::new(taken)));
        if progress.is_too_slow(passed, taken, self.queue.memory() as u64, limit as u64) {
            self.reset(&format!(
                "unsent data is over socket_send_limit ({limit} bytes), and the peer is too slow"
            ));
        } else if self.closing && progress.stalled_for() >= LONGEST_STALL_WHEN_CLOSED {
            self.reset(&why_closed_socket_is_reset());
        }
    }

    /// A reset, so that the peer cannot mistake what it got for the whole.
    #[cold]
    fn reset(&mut self, cause: &str) {
        log_reset(self.owner, self.id, cause, self.queue.bytes() as u64);
        if let (Some(fd), Role::Stream) = (&self.fd, &self.role) {
            let _ = SockRef::from(fd).set_linger(Some(Duration::ZERO));
        }
        if self.closing {
            return self.finish_with_close();
        }
        self.fail(cause.as_bytes());
        // Under the half-close rules an owner expects a CLOSE for each connection.
        if half_closes() {
            self.finish_with_close();
        }
    }
}
