//! Datagrams.

use super::address;
use super::socket::{Role, Socket};
use super::write_queue::{Entry, Outgoing, Priority};
use crate::base::os;
use crate::base::text::join;
use crate::memory::Block;
use crate::service::log;
use crate::service::socket_event::*;
use rustix::event::epoll::EventFlags;
use rustix::io::Errno;
use rustix::net::{self, RecvFlags, SendFlags};
use std::mem::MaybeUninit;
use std::net::SocketAddr;

/// No datagram is larger.
const LARGEST: usize = 65_535;
/// Datagrams moved in each direction for one readiness event, so that a flood cannot hold up the
/// other sockets. Guessed: a few hundred microseconds.
const DATAGRAMS_PER_EVENT: usize = 64;

impl Socket {
    pub(super) fn serve_datagrams(&mut self, flags: EventFlags) {
        if flags.intersects(EventFlags::IN | EventFlags::ERR) {
            self.receive_datagrams();
        }
        if flags.contains(EventFlags::OUT) && !self.finished {
            self.flush_datagrams();
        }
    }

    fn receive_datagrams(&mut self) {
        let mut buffer = [MaybeUninit::uninit(); LARGEST];
        let mut sender_bytes = Vec::new();
        for _ in 0..DATAGRAMS_PER_EVENT {
            if !self.wants_data() {
                return;
            }
            match net::recvfrom(self.fd(), &mut buffer, RecvFlags::empty()) {
                Ok(((data, _), _, sender)) => {
                    if let Some(sender) = sender.and_then(|sender| sender.try_into().ok()) {
                        sender_bytes.clear();
                        address::pack(sender, &mut sender_bytes);
                        self.tell_data(
                            SKYNET_SOCKET_TYPE_UDP,
                            data.len(),
                            Block::joined([data, &sender_bytes]),
                        );
                    }
                }
                Err(Errno::AGAIN | Errno::INTR) => return,
                Err(error) => return self.fail(&os::describe(error)),
            }
        }
    }

    pub(super) fn set_peer(&mut self, address: SocketAddr) {
        match &mut self.role {
            Role::Udp { ipv6, peer } if *ipv6 == address.is_ipv6() => *peer = Some(address),
            _ => drop(self.tell(SKYNET_SOCKET_TYPE_ERROR, 0, b"protocol mismatch")),
        }
    }

    pub(super) fn send_datagram(
        &mut self,
        data: Outgoing,
        priority: Priority,
        to: Option<SocketAddr>,
    ) -> bool {
        let Role::Udp { ipv6, peer } = self.role else {
            return false;
        };
        let Some(peer) = to.or(peer) else {
            log::line(0, format!("socket-server : set udp ({}) error: address first.", self.id));
            return priority == Priority::Low;
        };
        if peer.is_ipv6() != ipv6 {
            return false;
        }
        if !self.queue.is_empty() || !self.try_datagram(data.bytes(), peer) {
            self.enqueue(data, None, Some(peer), priority);
        }
        true
    }

    /// False if the datagram has to wait. One that cannot be sent is logged and dropped.
    fn try_datagram(&mut self, data: &[u8], peer: SocketAddr) -> bool {
        let sent = net::sendto(self.fd(), data, SendFlags::empty(), &peer);
        self.note_datagram(sent)
    }

    fn note_datagram(&mut self, sent: Result<usize, Errno>) -> bool {
        match sent {
            Ok(len) => self.sent.add(len),
            Err(Errno::AGAIN | Errno::INTR) => return false,
            Err(error) => {
                let socket = format!("socket-server : udp ({}) sendto error ", self.id);
                log::line(0, join!(socket, os::describe(error), "."));
            }
        }
        true
    }

    fn flush_datagrams(&mut self) {
        for _ in 0..DATAGRAMS_PER_EVENT {
            let Some(entry @ Entry { peer: Some(peer), .. }) = self.queue.front() else {
                return;
            };
            let sent = net::sendto(self.fd(), entry.unsent(), SendFlags::empty(), peer);
            if !self.note_datagram(sent) {
                return;
            }
            self.queue.pop();
            if self.queue.is_empty() {
                return self.on_drained();
            }
        }
    }
}
