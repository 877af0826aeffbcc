//! What services and the node can ask of sockets. `caller` and `owner` are service handles.

use super::raw::{BoundFd, Descriptor};
use super::socket::{Info, Role, Socket, half_closes};
use super::write_queue::{Outgoing, Priority};
use super::{address, backlog, connector, linger, listener, poller, resolver, sweeper, table, throttle};
use crate::base::os;
use crate::base::text::join;
use crate::service::socket_event::{self, *};
use crate::service::stop_replies::Awaits;
use crate::service::{log, socket_write};
use rustix::event::epoll::EventFlags;
use socket2::{Domain, Type};
use std::ffi::CStr;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

/// The longest name that DNS allows.
const LONGEST_HOST: usize = 253;
/// How often a writer that waits for its peer looks again. A socket's kernel buffer lasts longer.
const WRITER_NAP: Duration = Duration::from_millis(1);

/// What keeps remote peers from exhausting memory, in bytes.
#[derive(Clone, Copy)]
pub struct Limits {
    /// Socket data waiting in one service's mailbox.
    pub unread: usize,
    /// Data waiting to go out on one socket.
    pub unsent: usize,
}

pub fn init(limits: Limits) {
    poller::open();
    listener::keep_a_spare_descriptor();
    backlog::set_limit(limits.unsent);
    socket_event::connect(
        Network {
            orphaned,
            backlog_cleared,
            owner_exited: sweeper::look_for_stray_ports,
            uncork: |id| _ = table::with_corked(id, Socket::uncork),
            try_uncork: |id| _ = table::try_with_corked(id, Socket::uncork),
        },
        limits.unread,
    );
}

pub fn serve(id: i32, flags: EventFlags) {
    table::with(id, |socket| socket.on_ready(flags));
}

fn backlog_cleared(owner: u32) {
    for id in throttle::take(owner) {
        table::with(id, |socket| {
            socket.throttled = false;
            socket.unmute();
        });
    }
}

fn orphaned(event: SocketMessage) {
    if event.r#type == SKYNET_SOCKET_TYPE_ACCEPT {
        table::with(event.ud, |accepted| matches!(accepted.role, Role::Accepted).then(|| accepted.finish()));
    } else {
        table::with(event.id, |socket| socket.on_orphaned(event.r#type));
    }
}

/// No host means every IPv4 address. The callers' only word for a failure is -1, and trying ports
/// until one is free is common, so only a lack of resources is logged.
fn open_bound(owner: u32, host: Option<&CStr>, port: u16, socket_type: Type) -> Option<socket2::Socket> {
    let host = host.filter(|host| !host.is_empty()).unwrap_or(c"0.0.0.0");
    let address = address::first(Some(host), port, socket_type.into())?;
    let socket = open_or_log(owner, address, socket_type)?;
    socket.set_reuse_address(true).ok()?;
    socket.bind(&address.into()).ok()?;
    Some(socket)
}

fn open_or_log(owner: u32, address: SocketAddr, socket_type: Type) -> Option<socket2::Socket> {
    let report =
        |error| log::line(owner, join!("socket-server error: Can't open a socket : ", os::describe(error)));
    connector::open(address, socket_type).map_err(report).ok()
}

fn add(owner: u32, role: Role, socket: socket2::Socket, then: impl FnOnce(&mut Socket)) -> Option<i32> {
    table::insert(Socket::new(owner, role, Some(Descriptor::Owned(socket.into()))), |socket| {
        socket.watch();
        if !socket.finished {
            socket.watch_owner_of_port();
            then(socket);
        }
    })
}

pub fn listen(owner: u32, host: Option<&CStr>, port: u16, backlog: i32) -> Option<i32> {
    let socket = open_bound(owner, host, port, Type::STREAM)?;
    socket.listen(backlog).ok()?;
    let local = socket.local_addr().ok()?.as_socket()?;
    add(owner, Role::Listener { started: false }, socket, |socket| {
        socket.tell(SKYNET_SOCKET_TYPE_CONNECT, local.port().into(), local.ip().to_string().as_bytes());
    })
}

pub fn connect(owner: u32, host: &CStr, port: u16) -> Option<i32> {
    if host.count_bytes() > LONGEST_HOST {
        log::line(0, join!("socket-server error: Invalid addr ", host.to_bytes(), "."));
        return None;
    }
    let socket = Socket::new(owner, Role::Connecting { untried: Vec::new() }, None);
    let address = address::literal(host, port);
    let id = table::insert(socket, |socket| {
        socket.follow_for_stop(Awaits::Connection);
        address.into_iter().for_each(|address| socket.connect_to(vec![address]));
    })?;
    if address.is_none() {
        resolver::connect(id, host, port);
    }
    Some(id)
}

pub fn bind(owner: u32, fd: Option<BoundFd>) -> Option<i32> {
    table::insert(Socket::new(owner, Role::Bound, fd.map(Descriptor::Bound)), |socket| {
        if socket.fd.is_some()
            && socket.try_watch().is_ok()
            && rustix::io::ioctl_fionbio(socket.fd(), true).is_ok()
        {
            socket.tell(SKYNET_SOCKET_TYPE_CONNECT, 0, b"binding");
        } else {
            // Skynet's words for a descriptor that cannot be polled.
            socket.fail(b"reach skynet socket number limit");
        }
    })
}

fn add_udp(owner: u32, socket: socket2::Socket, peer: Option<SocketAddr>) -> Option<i32> {
    let ipv6 = socket.domain().ok()? == Domain::IPV6;
    add(owner, Role::Udp { ipv6, peer }, socket, |_| {})
}

/// Bound if either a host or a port is given, else unbound IPv4.
pub fn udp(owner: u32, host: Option<&CStr>, port: u16) -> Option<i32> {
    let socket = match (host, port) {
        (None, 0) => open_or_log(owner, (Ipv4Addr::UNSPECIFIED, 0).into(), Type::DGRAM)?,
        _ => open_bound(owner, host, port, Type::DGRAM)?,
    };
    add_udp(owner, socket, None)
}

pub fn udp_dial(owner: u32, host: Option<&CStr>, port: u16) -> Option<i32> {
    let peer = address::first(host, port, libc::SOCK_DGRAM)?;
    add_udp(owner, open_or_log(owner, peer, Type::DGRAM)?, Some(peer))
}

pub fn udp_connect(id: i32, host: Option<&CStr>, port: u16) -> Option<()> {
    let peer = address::first(host, port, libc::SOCK_DGRAM)?;
    table::with(id, |socket| socket.set_peer(peer))
}

/// False if the send is refused. `peer` is for a datagram.
pub fn send(caller: u32, id: i32, data: Outgoing, priority: Priority, peer: Option<SocketAddr>) -> bool {
    if let Some(turn) = socket_write::begin(id).filter(|_| priority == Priority::High && peer.is_none())
        && table::with_corked(id, |socket| socket.cork(data.bytes(), turn)) == Some(true)
    {
        return true;
    }
    let (len, mut data) = (data.bytes().len(), Some(data));
    loop {
        let try_send = |socket: &mut Socket| {
            let is_behind = socket.is_past_mark_with(len);
            if is_behind && socket.is_full() {
                return None;
            }
            if priority == Priority::High {
                socket.warn_sender(caller);
            }
            let is_fit = !socket.finished && (peer.is_none() || matches!(socket.role, Role::Udp { .. }));
            let sent = is_fit && socket.send(data.take()?, priority, peer);
            if is_behind {
                socket.hold_writer(caller);
            }
            Some(sent)
        };
        match table::with(id, try_send) {
            Some(None) => std::thread::sleep(WRITER_NAP),
            sent => return sent == Some(Some(true)),
        }
    }
}

pub fn start(caller: u32, id: i32) {
    if table::with(id, |socket| socket.start(caller)).is_none() {
        deliver(caller, SKYNET_SOCKET_TYPE_ERROR, id, 0, Body::Text(b"invalid socket"));
    }
}

pub fn pause(id: i32) {
    table::with(id, |socket| {
        socket.pause();
        socket.watch();
    });
}

/// `discard` throws away what is unsent; otherwise it is sent first.
pub fn close(caller: u32, id: i32, discard: bool) {
    if table::with(id, |socket| socket.close(caller, discard)).is_none() && !half_closes() {
        deliver(caller, SKYNET_SOCKET_TYPE_CLOSE, id, 0, Body::Text(b""));
    }
}

pub fn nodelay(id: i32) {
    table::with(id, |socket| socket.set_nodelay());
}

/// In rising order of id.
pub fn info() -> Vec<Info> {
    table::ids().into_iter().filter_map(|id| table::with(id, |socket| socket.info())?).collect()
}

pub fn free_all() {
    for id in table::ids() {
        table::with(id, |socket| {
            // With input unread the close would be a reset, and drop what is still on its way.
            if socket.is_connection() && socket.sent.amount > 0 {
                linger::discard_input(socket.fd());
            }
            socket.finish();
        });
    }
}
