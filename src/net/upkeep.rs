//! Ending a socket whose peer takes nothing, or that nobody reads.

use super::socket::{Role, Socket, half_closes};
use super::unsent::{LONGEST_STALL_WHEN_CLOSED, Progress, Verdict};
use super::{address, raw, sweeper};
use crate::base::clock::{self, SECOND};
use crate::service::{log, registry};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use socket2::SockRef;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

/// How long a socket that nobody reads outlasts its peer, for a late `start`.
const UNREAD_FOR: u64 = 60 * SECOND;

/// `socket_send_limit`, in bytes.
pub(super) static UNSENT_LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Since when nobody has been reading a socket.
#[derive(Clone, Copy)]
pub enum Unread {
    Since(u64),
    /// And the kernel is probing the peer, whose end could be stuck behind its data.
    Probing,
    PeerEndedAt(u64),
}

impl Socket {
    /// Has [`Self::sweep`] called twice a second, until it returns false.
    pub(super) fn ask_for_sweeps(&mut self) {
        if !std::mem::replace(&mut self.swept, true) {
            sweeper::list(Some(self.id));
        }
    }

    pub(super) fn sweep(&mut self) -> bool {
        if !self.queue.is_empty() {
            self.judge_peer();
        }
        let may_be_unread = self.is_connection() && !self.closing && (!self.reading || self.read_closed);
        if may_be_unread && (matches!(self.role, Role::Accepted) || !self.has_owner()) {
            self.sweep_unread();
        } else {
            self.unread = None;
        }
        self.swept = may_be_unread || !self.queue.is_empty();
        self.swept
    }

    pub(super) fn is_connection(&self) -> bool {
        matches!(self.role, Role::Accepted | Role::Stream) && !self.finished
    }

    pub(super) fn has_owner(&self) -> bool {
        registry::peek(self.owner).is_some()
    }

    fn sweep_unread(&mut self) {
        let now = clock::real_uptime();
        let is_overdue = |since| now.saturating_sub(since) >= UNREAD_FOR;
        let unread = *self.unread.get_or_insert(Unread::Since(now));
        match unread {
            Unread::PeerEndedAt(at) if is_overdue(at) => self.close_unread(),
            Unread::PeerEndedAt(_) => {}
            _ if self.has_peer_ended() => self.unread = Some(Unread::PeerEndedAt(now)),
            Unread::Since(since) if is_overdue(since) => {
                self.unread = Some(Unread::Probing);
                // Should it fail, the kernel probes after its usual two hours.
                let _ = rustix::net::sockopt::set_tcp_keepidle(self.fd(), Duration::from_nanos(UNREAD_FOR));
            }
            _ => {}
        }
    }

    fn has_peer_ended(&self) -> bool {
        poll(&mut [PollFd::new(&self.fd(), PollFlags::RDHUP)], Some(&Timespec::default())) == Ok(1)
    }

    fn close_unread(&mut self) {
        let peer = SockRef::from(&self.fd()).peer_addr().ok().and_then(|peer| peer.as_socket());
        let (peer, seconds) = (peer.map(address::name).unwrap_or_default(), UNREAD_FOR / SECOND);
        let why =
            if matches!(self.role, Role::Accepted) { "it was never started" } else { "its owner is dead" };
        let id = self.id;
        log::line(
            self.owner,
            format!("socket-server: closing socket {id}: {why}, and its peer {peer} ended {seconds} s ago."),
        );
        self.close(self.owner, false);
    }

    /// Bytes that have left for the peer, in the socket's whole life.
    pub(super) fn taken(&self) -> u64 {
        let in_kernel = self.fd.as_ref().filter(|_| self.is_connection()).map_or(0, raw::unsent_in_kernel);
        self.sent.amount.saturating_sub(in_kernel)
    }

    pub(super) fn is_over_limit(&self) -> bool {
        self.queue.memory() > UNSENT_LIMIT.load(Relaxed)
    }

    /// Resets a peer that is too slow. False if a writer has to wait.
    pub(super) fn judge_peer(&mut self) -> bool {
        let (now, taken, limit) = (clock::real_uptime(), self.taken(), UNSENT_LIMIT.load(Relaxed));
        let progress = self.progress.get_or_insert_with(|| Box::new(Progress::new(now, taken)));
        let verdict = progress.judge(now, taken, self.queue.memory() as u64, limit as u64);
        if verdict == Verdict::TooSlow {
            self.reset(&format!(
                "unsent data is over socket_send_limit ({limit} bytes), and the peer is too slow"
            ));
        } else if self.closing && progress.stalled_for(now) >= LONGEST_STALL_WHEN_CLOSED {
            let seconds = LONGEST_STALL_WHEN_CLOSED / SECOND;
            self.reset(&format!("it is closed, and the peer has taken nothing for {seconds} s"));
        }
        verdict != Verdict::Wait
    }

    /// A reset, so that the peer cannot mistake what it got for the whole.
    #[cold]
    fn reset(&mut self, cause: &str) {
        let (id, bytes) = (self.id, self.queue.bytes());
        log::line(
            self.owner,
            format!("socket-server error: socket {id}: {cause}; {bytes} bytes are dropped."),
        );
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
