//! Making an outgoing connection: each address in turn, until one answers.

use super::linger;
use super::raw::Descriptor;
use super::socket::{Role, Socket};
use crate::base::os;
use crate::service::socket_event::SKYNET_SOCKET_TYPE_CONNECT;
use rustix::io::Errno;
use socket2::{Domain, SockRef, Type};
use std::io;
use std::net::SocketAddr;

impl Socket {
    pub(super) fn connect_to(&mut self, mut addresses: Vec<SocketAddr>) {
        addresses.reverse();
        self.role = Role::Connecting { untried: addresses };
        self.try_next_address(io::Error::other("the host has no address"));
    }

    fn try_next_address(&mut self, mut last_error: io::Error) {
        self.drop_descriptor();
        while let Role::Connecting { untried } = &mut self.role
            && let Some(address) = untried.pop()
        {
            match begin(address) {
                Ok(socket) => {
                    self.fd = Some(Descriptor::Owned(socket.into()));
                    if self.nodelay {
                        self.set_nodelay();
                    }
                    return self.watch();
                }
                Err(error) => last_error = error,
            }
        }
        self.fail(&os::describe(last_error));
    }

    pub(super) fn finish_connecting(&mut self) {
        let fd = self.fd();
        let socket = SockRef::from(&fd);
        let peer = match socket.take_error() {
            Ok(None) => socket.peer_addr().ok().and_then(|peer| peer.as_socket()),
            Ok(Some(error)) | Err(error) => return self.try_next_address(error),
        };
        self.role = Role::Stream;
        if !self.closing {
            let ip = peer.map(|peer| peer.ip().to_string()).unwrap_or_default();
            self.tell(SKYNET_SOCKET_TYPE_CONNECT, 0, ip.as_bytes());
        }
    }
}

fn begin(address: SocketAddr) -> io::Result<socket2::Socket> {
    let socket = open(address, Type::STREAM)?;
    socket.set_keepalive(true)?;
    match socket.connect(&address.into()) {
        Err(error) if !matches!(error.raw_os_error(), Some(libc::EINPROGRESS | libc::EINTR)) => Err(error),
        _ => Ok(socket),
    }
}

/// A socket of the family of `address`.
pub(super) fn open(address: SocketAddr, socket_type: Type) -> io::Result<socket2::Socket> {
    loop {
        match socket2::Socket::new(Domain::for_address(address), socket_type.nonblocking(), None) {
            Err(error) if Errno::from_io_error(&error).is_some_and(linger::makes_room_after) => {}
            opened => return opened,
        }
    }
}
