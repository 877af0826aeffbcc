//! Accepting connections.

use super::raw::Descriptor;
use super::socket::{Role, Socket};
use super::{address, linger, table};
use crate::base::os;
use crate::service::socket_event::*;
use parking_lot::Mutex;
use rustix::event::epoll::EventFlags;
use rustix::event::{EventfdFlags, eventfd};
use rustix::io::Errno;
use rustix::net::{SocketFlags, accept_with, acceptfrom_with};
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::time::Duration;

/// Connections taken for one readiness event, so that a flood cannot hold up the other sockets.
/// Guessed: a few hundred microseconds.
const ACCEPTS_PER_EVENT: usize = 64;
/// The pause when a waiting connection can be neither accepted nor dropped. Guessed.
const EXHAUSTED_PAUSE: Duration = Duration::from_millis(100);

/// The errors that accept(2) says belong to one connection, which is gone. Any other leaves the
/// connection waiting, so retrying would spin.
const RETRIED: [Errno; 10] = [
    Errno::CONNABORTED,
    Errno::HOSTDOWN,
    Errno::HOSTUNREACH,
    Errno::INTR,
    Errno::NETDOWN,
    Errno::NETUNREACH,
    Errno::NONET,
    Errno::NOPROTOOPT,
    Errno::OPNOTSUPP,
    Errno::PROTO,
];

/// Given up when descriptors run out, so that the waiting connection can be taken and dropped.
/// Otherwise the listener would stay readable for ever.
static SPARE: Mutex<Option<OwnedFd>> = Mutex::new(None);

pub fn keep_a_spare_descriptor() {
    let mut spare = SPARE.lock();
    if spare.is_none() {
        *spare = eventfd(0, EventfdFlags::CLOEXEC).ok();
    }
}

impl Socket {
    pub(super) fn accept_connections(&mut self, flags: EventFlags) {
        if flags.contains(EventFlags::HUP) {
            return self.on_hang_up();
        }
        keep_a_spare_descriptor();
        for _ in 0..ACCEPTS_PER_EVENT {
            if !self.wants_data() {
                return;
            }
            match acceptfrom_with(self.fd(), SocketFlags::CLOEXEC | SocketFlags::NONBLOCK) {
                Ok((fd, peer)) => self.welcome(fd, peer.and_then(|peer| peer.try_into().ok())),
                Err(Errno::AGAIN) => return,
                Err(error) if RETRIED.contains(&error) || linger::makes_room_after(error) => {}
                Err(error) => return self.turn_away(error),
            }
        }
    }

    fn welcome(&mut self, fd: OwnedFd, peer: Option<SocketAddr>) {
        // gVisor does not pass the listener's on. If this fails, so will the first read.
        let _ = rustix::net::sockopt::set_socket_keepalive(&fd, true);
        let accepted = Socket::new(self.owner, Role::Accepted, Some(Descriptor::Owned(fd)));
        table::insert(accepted, |accepted| {
            if let Err(error) = accepted.try_watch() {
                accepted.finish();
                self.tell(SKYNET_SOCKET_TYPE_ERROR, 0, &os::describe(error));
                return;
            }
            self.received.add(1);
            let name = peer.map(address::name).unwrap_or_default();
            if !self.tell(SKYNET_SOCKET_TYPE_ACCEPT, accepted.id, name.as_bytes()) {
                return accepted.finish();
            }
            accepted.ask_for_sweeps();
        });
    }

    fn mute_for_a_while(&mut self) {
        let id = self.id;
        let unmute = move || {
            std::thread::sleep(EXHAUSTED_PAUSE);
            table::with(id, Socket::unmute);
        };
        self.muted = std::thread::Builder::new().name("skynet-listener".into()).spawn(unmute).is_ok();
    }

    fn turn_away(&mut self, error: Errno) {
        SPARE.lock().take();
        let dropped = accept_with(self.fd(), SocketFlags::CLOEXEC).map(drop);
        keep_a_spare_descriptor();
        match dropped {
            // The kernel looks for a descriptor before it looks for a connection.
            Err(Errno::AGAIN) => return,
            // Another thread took the spare's place, or descriptors were not the cause.
            Err(_) => self.mute_for_a_while(),
            Ok(()) => {}
        }
        self.tell(SKYNET_SOCKET_TYPE_ERROR, 0, &os::describe(error));
    }
}
