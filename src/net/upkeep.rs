//! Ending a socket that nobody reads.

use super::socket::{Role, Socket};
use super::{address, sweeper};
use crate::base::clock::SECOND;
use crate::service::{log, registry};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::sockopt;
use socket2::SockRef;
use std::time::Duration;

/// How long a socket that nobody reads outlasts its peer, for a late `start`.
const UNREAD_FOR: u64 = 60 * SECOND;

/// Kept while nobody reads a socket.
#[derive(Default)]
pub struct Unread {
    /// Since that began, or since the peer's end.
    waited: u64,
    peer_has_ended: bool,
    /// To be put back. Until then the kernel probes the peer, whose end could be stuck behind its data.
    usual_keepalive: Option<Duration>,
}

impl Socket {
    /// Has [`Self::sweep`] called twice a second, until it returns false.
    pub(super) fn ask_for_sweeps(&mut self) {
        if !std::mem::replace(&mut self.swept, true) {
            sweeper::list(Some(self.id));
        }
    }

    pub(super) fn sweep(&mut self, passed: u64) -> bool {
        if !self.queue.is_empty() {
            self.judge_peer(passed);
        }
        self.release_writers();
        let may_be_unread = self.is_connection() && !self.closing && (!self.reading || self.read_closed);
        if may_be_unread && (matches!(self.role, Role::Accepted) || !self.has_owner()) {
            self.sweep_unread(passed);
        } else {
            self.end_unread();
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

    fn has_peer_ended(&self) -> bool {
        poll(&mut [PollFd::new(&self.fd(), PollFlags::RDHUP)], Some(&Timespec::default())) == Ok(1)
    }

    fn sweep_unread(&mut self, passed: u64) {
        let passed = if self.unread.is_some() { passed } else { 0 };
        let mut unread = self.unread.take().unwrap_or_default();
        unread.waited += passed;
        if !unread.peer_has_ended && self.has_peer_ended() {
            (unread.peer_has_ended, unread.waited) = (true, 0);
        }
        if unread.waited >= UNREAD_FOR && unread.peer_has_ended {
            return self.close_unread();
        }
        if unread.waited >= UNREAD_FOR && unread.usual_keepalive.is_none() {
            unread.usual_keepalive = sockopt::tcp_keepidle(self.fd()).ok();
            // Should it fail, the kernel probes after its usual two hours.
            let _ = sockopt::set_tcp_keepidle(self.fd(), Duration::from_nanos(UNREAD_FOR));
        }
        self.unread = Some(unread);
    }

    pub(super) fn end_unread(&mut self) {
        if let (Some(usual), Some(fd)) =
            (self.unread.take().and_then(|unread| unread.usual_keepalive), &self.fd)
        {
            // A failure costs only a probe a minute.
            let _ = sockopt::set_tcp_keepidle(fd, usual);
        }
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
}
