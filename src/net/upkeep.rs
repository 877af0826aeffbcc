//! Ending a socket that nobody reads.

use super::raw::Descriptor;
use super::socket::{Role, Socket, Unread};
use super::{address, linger, sweeper};
use crate::base::clock::SECOND;
use crate::service::{log, registry, socket_event};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::sockopt;
use socket2::{SockAddr, SockRef};
use std::time::Duration;

/// How long a socket that nobody reads outlasts its peer, or a port its owner, for a late `start`.
/// Linux waits as long for a silent peer to finish closing (`tcp_fin_timeout`).
const UNREAD_FOR: u64 = 60 * SECOND;

impl Socket {
    /// Has [`Self::sweep`] called twice a second, until it returns false.
    pub(super) fn ask_for_sweeps(&mut self) {
        if !std::mem::replace(&mut self.swept, true) {
            sweeper::list(Some(self.id));
        }
    }

    pub(super) fn linger(&self, fd: Descriptor) {
        if linger::close(fd, self.id, self.owner) {
            sweeper::list(None);
        }
    }

    pub(super) fn sweep(&mut self, passed: u64) -> bool {
        if !self.queue.is_empty() {
            self.judge_peer(passed);
        }
        self.release_writers();
        let may_be_unread = self.is_connection() && !self.closing && (!self.reading || self.read_closed);
        let is_stray_port = self.is_stray_port();
        if is_stray_port {
            self.sweep_port(passed);
        } else if may_be_unread && self.has_no_reader() {
            self.sweep_unread(passed);
        } else {
            self.end_unread();
        }
        self.swept = may_be_unread || is_stray_port || !self.queue.is_empty();
        self.swept
    }

    fn has_no_reader(&self) -> bool {
        matches!(self.role, Role::Accepted) || !self.has_owner()
    }

    #[cold]
    pub(super) fn has_data_for_an_heir(&self) -> bool {
        self.is_connection() && !self.closing && self.has_no_reader() && self.has_unread_data()
    }

    /// A listener or a UDP socket. It has no peer, and may never have an event.
    fn is_port(&self) -> bool {
        matches!(self.role, Role::Listener { .. } | Role::Udp { .. }) && !self.finished && !self.closing
    }

    pub(super) fn is_stray_port(&self) -> bool {
        self.is_port() && !self.has_owner()
    }

    /// Call when a socket gets an owner.
    pub(super) fn watch_owner_of_port(&mut self) {
        if self.is_port() && !socket_event::report_exit_of(self.owner) {
            self.ask_for_sweeps();
        }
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

    fn take_unread(&mut self, passed: u64) -> Box<Unread> {
        self.unread.iter_mut().for_each(|unread| unread.waited += passed);
        self.unread.take().unwrap_or_default()
    }

    fn sweep_port(&mut self, passed: u64) {
        let mut unread = self.take_unread(passed);
        // Other services are sending through it.
        if std::mem::replace(&mut unread.sent, self.sent.amount) != self.sent.amount {
            unread.waited = 0;
        }
        if unread.waited >= UNREAD_FOR {
            let port = name_of(SockRef::from(&self.fd()).local_addr());
            return self.close_because(&format!("its owner is dead, and its port{port} was last used"));
        }
        self.unread = Some(unread);
    }

    fn sweep_unread(&mut self, passed: u64) {
        let mut unread = self.take_unread(passed);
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
        let peer = name_of(SockRef::from(&self.fd()).peer_addr());
        let why =
            if matches!(self.role, Role::Accepted) { "it was never started" } else { "its owner is dead" };
        self.close_because(&format!("{why}, and its peer{peer} ended"));
    }

    fn close_because(&mut self, what_happened: &str) {
        let (id, seconds) = (self.id, UNREAD_FOR / SECOND);
        log::line(
            self.owner,
            format!("socket-server: closing socket {id}: {what_happened} {seconds} s ago."),
        );
        self.close(self.owner, false);
    }
}

/// With a space before it. A connection that was reset no longer has its peer's.
fn name_of(address: std::io::Result<SockAddr>) -> String {
    let address = address.ok().and_then(|address| address.as_socket());
    address.map(|address| format!(" {}", address::name(address))).unwrap_or_default()
}
