//! One socket's state, and the rules that all sockets share.

use super::cork::Cork;
use super::progress::Progress;
use super::raw::Descriptor;
use super::traffic::{self, Traffic};
use super::write_queue::{Framing, Outgoing, Priority, WriteQueue};
use super::{address, poller, throttle};
use crate::base::dialect::{self, SKYNET_DIALECT_FULL_CLOSE, SKYNET_DIALECT_WARN_SENDER};
use crate::base::os;
use crate::memory::Block;
use crate::service::hold::Hold;
use crate::service::log;
use crate::service::socket_event::{self, *};
use crate::service::stop_replies::{self, Awaits};
use rustix::event::epoll::EventFlags;
use rustix::io::Errno;
use socket2::SockRef;
use std::ffi::c_int;
use std::net::SocketAddr;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

/// Unsent bytes that earn the first WARNING, as in skynet. It doubles with each.
const FIRST_WARNING: usize = 1 << 20;
/// The read size starts here and doubles after a full read, as in skynet. It halves when all that
/// was waiting would fit twice.
pub const SMALLEST_READ: usize = 64;

pub enum Role {
    /// Resolving or connecting. The addresses yet to try are in reverse order.
    Connecting {
        untried: Vec<SocketAddr>,
    },
    Listener {
        started: bool,
    },
    /// Accepted, and not yet started.
    Accepted,
    Stream,
    /// A stream on a descriptor that a service brought.
    Bound,
    Udp {
        ipv6: bool,
        peer: Option<SocketAddr>,
    },
}

/// Kept while nobody reads a socket.
#[derive(Default)]
pub struct Unread {
    /// Since that began, since the peer's end, or since `sent` changed.
    pub waited: u64,
    pub sent: u64,
    pub peer_has_ended: bool,
    /// To be put back. Until then the kernel probes the peer, whose end could be stuck behind its data.
    pub usual_keepalive: Option<Duration>,
}

pub struct Socket {
    pub id: i32,
    pub owner: u32,
    pub role: Role,
    /// This node made the connection.
    dialled: bool,
    /// `None` while a name is being resolved.
    pub fd: Option<Descriptor>,
    /// What the poller is reporting.
    watched: Option<EventFlags>,
    /// The owner wants data: started, and not paused.
    pub reading: bool,
    /// The owner has too much unread.
    pub throttled: bool,
    /// Out of the poller until the next start, for a condition that would be reported without end.
    pub muted: bool,
    /// The peer's end was read, or the owner closed; either way CLOSE has been sent.
    pub read_closed: bool,
    pub write_closed: bool,
    /// To be freed when the queue has drained.
    pub closing: bool,
    /// The table frees the socket when its lock is released.
    pub finished: bool,
    /// Kept for a descriptor that a connection attempt has yet to open.
    pub nodelay: bool,
    pub read_size: usize,
    pub cork: Cork,
    pub queue: WriteQueue,
    next_warning: usize,
    /// Kept while there is a backlog, from the first time that it is judged.
    pub progress: Option<Box<Progress>>,
    /// The services that wait for the backlog to shrink.
    pub held: Vec<Hold>,
    pub unread: Option<Box<Unread>>,
    /// The sweeper has it listed.
    pub swept: bool,
    pub received: Traffic,
    pub sent: Traffic,
}

pub enum InfoType {
    Listener,
    Tcp,
    Udp,
    Bound,
    Closing,
}

pub struct Info {
    pub id: i32,
    pub info_type: InfoType,
    pub owner: u32,
    pub name: String,
    pub received: Traffic,
    pub sent: Traffic,
    pub unsent: usize,
    pub reading: bool,
}

pub fn half_closes() -> bool {
    !dialect::has(SKYNET_DIALECT_FULL_CLOSE)
}

impl Socket {
    pub fn new(owner: u32, role: Role, fd: Option<Descriptor>) -> Self {
        Self {
            id: 0,
            owner,
            reading: !matches!(role, Role::Listener { .. } | Role::Accepted),
            dialled: matches!(role, Role::Connecting { .. }),
            role,
            fd,
            watched: None,
            throttled: false,
            muted: false,
            read_closed: false,
            write_closed: false,
            closing: false,
            finished: false,
            nodelay: false,
            read_size: SMALLEST_READ,
            cork: Cork::default(),
            queue: WriteQueue::default(),
            next_warning: FIRST_WARNING,
            progress: None,
            held: Vec::new(),
            unread: None,
            swept: false,
            received: Traffic::default(),
            sent: Traffic::default(),
        }
    }

    pub fn fd(&self) -> BorrowedFd<'_> {
        self.fd.as_ref().expect("only a resolving socket has no descriptor").as_fd()
    }

    pub fn wants_data(&self) -> bool {
        self.reading && !self.throttled && !self.read_closed && !self.finished
    }

    /// Brings the poller in line with the state.
    pub fn try_watch(&mut self) -> Result<(), Errno> {
        let connecting = matches!(self.role, Role::Connecting { .. });
        let mut flags = EventFlags::empty();
        flags.set(EventFlags::IN, self.wants_data() && !connecting);
        flags.set(EventFlags::OUT, connecting || !self.queue.is_empty());
        let wanted = (self.fd.is_some() && !self.muted && !self.finished).then_some(flags);
        if wanted != self.watched {
            poller::change(self.fd(), self.id, self.watched, wanted)?;
            self.watched = wanted;
        }
        Ok(())
    }

    /// A socket that the poller will not take is freed, with an ERROR.
    pub fn watch(&mut self) {
        if let Err(error) = self.try_watch() {
            self.fail(&os::describe(error));
        }
    }

    pub fn unmute(&mut self) {
        self.muted = false;
        self.watch();
    }

    /// Closes the descriptor now, so that an event sent afterwards finds its port free.
    pub fn drop_descriptor(&mut self) {
        self.take_descriptor();
    }

    fn take_descriptor(&mut self) -> Option<Descriptor> {
        // A copy in a child process would keep it in the poller. If a service has closed a bound
        // descriptor already, there is nothing to remove.
        self.fd.take().inspect(|fd| _ = poller::change(fd, self.id, self.watched.take(), None))
    }

    pub fn finish(&mut self) {
        self.finished = true;
        self.drop_descriptor();
    }

    pub fn fail(&mut self, cause: &[u8]) {
        self.finish();
        self.tell(SKYNET_SOCKET_TYPE_ERROR, 0, cause);
    }

    /// Frees the socket, with a CLOSE unless the owner has had one.
    pub fn finish_with_close(&mut self) {
        self.finish();
        if !self.read_closed {
            self.tell(SKYNET_SOCKET_TYPE_CLOSE, 0, b"");
        }
    }

    /// The same for a socket that has sent all: the kernel's share of it must arrive too.
    fn finish_gently(&mut self) {
        if self.is_connection()
            && self.sent.amount > 0
            && let Some(fd) = self.take_descriptor()
        {
            self.linger(fd);
        }
        self.finish_with_close();
    }

    /// Sends the owner an event. False if there is no owner.
    pub fn tell(&mut self, event_type: c_int, ud: c_int, text: &[u8]) -> bool {
        self.post(event_type, ud, Body::Text(text))
    }

    pub fn tell_data(&mut self, event_type: c_int, len: usize, data: Block) {
        self.received.add(len);
        self.post(event_type, len as c_int, Body::Data(data));
    }

    fn post(&mut self, event_type: c_int, ud: c_int, body: Body) -> bool {
        let incoming = matches!(
            event_type,
            SKYNET_SOCKET_TYPE_DATA | SKYNET_SOCKET_TYPE_UDP | SKYNET_SOCKET_TYPE_ACCEPT
        );
        let delivery = socket_event::deliver(self.owner, event_type, self.id, ud, body);
        match delivery {
            Delivery::Backlogged if incoming => self.throttled = throttle::add(self.owner, self.id),
            Delivery::NoOwner => self.on_orphaned(event_type),
            _ => {}
        }
        delivery != Delivery::NoOwner
    }

    /// An event has found no owner. A healthy socket stays, for whoever may start it.
    pub fn on_orphaned(&mut self, event_type: c_int) {
        match event_type {
            _ if self.finished => {}
            SKYNET_SOCKET_TYPE_CLOSE if self.queue.is_empty() => self.finish(),
            SKYNET_SOCKET_TYPE_CLOSE => self.closing = true,
            SKYNET_SOCKET_TYPE_ERROR if self.write_closed || matches!(self.role, Role::Bound) => {
                self.finish()
            }
            _ => {}
        }
    }

    /// An event may be stale or repeated. That is harmless unless it ends something, or the descriptor
    /// may block; then the kernel is asked again.
    fn confirm(&self, flags: EventFlags) -> EventFlags {
        let matters = flags.intersects(EventFlags::HUP | EventFlags::ERR)
            || matches!(self.role, Role::Bound | Role::Connecting { .. });
        self.fd.as_ref().filter(|_| matters).map_or(flags, |fd| flags & poller::ready_now(fd))
    }

    pub fn on_ready(&mut self, flags: EventFlags) {
        let flags = self.confirm(flags);
        // What comes for a dead owner stays in the kernel, for whoever may start the socket.
        if flags.contains(EventFlags::IN) && self.is_connection() && !self.closing && !self.has_owner() {
            self.pause();
        }
        // Another of the owner's sockets may have filled its mailbox.
        if flags.contains(EventFlags::IN) && !self.throttled && socket_event::is_backlogged(self.owner) {
            self.throttled = throttle::add(self.owner, self.id);
        }
        match self.role {
            // The event may be from before a change of state.
            _ if self.watched.is_none() || flags.is_empty() => return,
            Role::Connecting { .. } => self.finish_connecting(),
            Role::Listener { .. } => self.accept_connections(flags),
            Role::Udp { .. } => self.serve_datagrams(flags),
            Role::Accepted | Role::Stream | Role::Bound => self.serve_stream(flags),
        }
        self.watch();
    }

    pub fn pause(&mut self) {
        self.reading = false;
        self.ask_for_sweeps();
    }

    pub fn start(&mut self, caller: u32) {
        if self.read_closed {
            socket_event::deliver(caller, SKYNET_SOCKET_TYPE_ERROR, self.id, 0, Body::Text(b"socket closed"));
            return;
        }
        (self.reading, self.muted) = (true, false);
        self.end_unread();
        let is_stray = self.is_stray_port();
        let event: &[u8] = match &mut self.role {
            Role::Listener { started: started @ false } => {
                *started = true;
                b"start"
            }
            Role::Listener { .. } if is_stray => b"transfer",
            Role::Accepted => {
                self.role = Role::Stream;
                b"start"
            }
            Role::Stream | Role::Udp { .. } if !self.write_closed && !self.closing => b"transfer",
            _ => return self.watch(),
        };
        self.throttled &= self.owner == caller;
        self.owner = caller;
        self.watch_owner_of_port();
        self.tell(SKYNET_SOCKET_TYPE_CONNECT, 0, event);
        self.watch();
    }

    pub fn set_nodelay(&mut self) {
        self.nodelay = true;
        // As in skynet, a descriptor that is not TCP takes no notice.
        let _ = self.fd.as_ref().map(|fd| SockRef::from(fd).set_tcp_nodelay(true));
    }

    /// `discard` throws away what is unsent; otherwise it is sent first.
    pub fn close(&mut self, caller: u32, discard: bool) {
        if discard || self.queue.is_empty() {
            if !half_closes() {
                self.owner = caller;
            }
            return if discard { self.finish_with_close() } else { self.finish_gently() };
        }
        self.closing = true;
        self.release_writers();
        if half_closes() && !std::mem::replace(&mut self.read_closed, true) {
            self.tell(SKYNET_SOCKET_TYPE_CLOSE, 0, b"");
        }
        self.unmute();
    }

    /// False if the send is refused. One that is accepted may still be dropped, as in skynet.
    pub fn send(&mut self, data: Outgoing, priority: Priority, peer: Option<SocketAddr>) -> bool {
        match self.role {
            _ if self.closing => return priority == Priority::Low || !half_closes(),
            Role::Listener { .. } => {
                log::line(0, format!("socket-server error: write to listen fd {}.", self.id))
            }
            Role::Udp { .. } => return self.send_datagram(data, priority, peer),
            Role::Stream | Role::Bound | Role::Connecting { .. } if !self.write_closed => {
                self.follow_for_stop(Awaits::Reply);
                self.send_stream(data, priority)
            }
            _ => {}
        }
        true
    }

    /// A graceful stop waits for what its mail asks of a server, and never for a client.
    #[inline(always)]
    pub fn follow_for_stop(&self, awaits: Awaits) {
        if self.dialled && !self.read_closed {
            stop_replies::use_connection(self.id, self.owner, awaits);
        }
    }

    /// Queues what is left of `data` after `sent` bytes. As in skynet, only a send that did not
    /// begin directly can bring a WARNING.
    pub fn enqueue(
        &mut self,
        data: Outgoing,
        sent: Option<usize>,
        peer: Option<SocketAddr>,
        priority: Priority,
    ) {
        // A bound descriptor may take records.
        let is_record = peer.is_some() || matches!(self.role, Role::Bound);
        let framing = if is_record { Framing::Record(peer) } else { Framing::Stream };
        self.queue.push(data, sent.unwrap_or(0), framing, priority);
        self.ask_for_sweeps();
        if sent.is_none()
            && self.queue.bytes() >= self.next_warning
            && !dialect::has(SKYNET_DIALECT_WARN_SENDER)
        {
            self.next_warning *= 2;
            let kibibytes = self.queue.bytes().div_ceil(1024).min(c_int::MAX as usize);
            self.tell(SKYNET_SOCKET_TYPE_WARNING, kibibytes as c_int, b"");
        }
        self.watch();
    }

    pub fn warn_sender(&self, sender: u32) {
        if self.queue.bytes() > FIRST_WARNING && dialect::has(SKYNET_DIALECT_WARN_SENDER) {
            let kibibytes = (self.queue.bytes() / 1024) as c_int;
            socket_event::deliver_from(
                sender,
                sender,
                SKYNET_SOCKET_TYPE_WARNING,
                self.id,
                kibibytes,
                Body::Text(b""),
            );
        }
    }

    /// Call when the queue has just become empty.
    pub fn on_drained(&mut self) {
        self.progress = None;
        self.release_writers();
        if self.closing {
            self.finish_gently();
        } else if std::mem::replace(&mut self.next_warning, FIRST_WARNING) != FIRST_WARNING {
            self.tell(SKYNET_SOCKET_TYPE_WARNING, 0, b"");
        }
    }

    /// Adds its traffic to the node's totals. A listener's is of connections.
    pub fn harvest(&mut self) {
        if !matches!(self.role, Role::Listener { .. }) {
            self.received.add_to(&traffic::RECEIVED);
            self.sent.add_to(&traffic::SENT);
        }
    }

    /// `None` for a socket that is not yet started or connected.
    pub fn info(&self) -> Option<Info> {
        let socket = SockRef::from(self.fd.as_ref()?);
        let peer = || socket.peer_addr().ok()?.as_socket();
        let (info_type, address) = match self.role {
            Role::Connecting { .. } | Role::Accepted | Role::Listener { started: false } => return None,
            Role::Listener { .. } => (InfoType::Listener, socket.local_addr().ok()?.as_socket()),
            Role::Udp { peer, .. } => (InfoType::Udp, peer),
            _ if self.closing && !half_closes() => return None,
            _ if self.read_closed || self.write_closed => (InfoType::Closing, peer()),
            Role::Stream => (InfoType::Tcp, peer()),
            Role::Bound => (InfoType::Bound, None),
        };
        Some(Info {
            id: self.id,
            info_type,
            owner: self.owner,
            name: address.map(address::name).unwrap_or_default(),
            received: self.received,
            sent: self.sent,
            unsent: self.queue.bytes(),
            reading: self.wants_data(),
        })
    }
}
