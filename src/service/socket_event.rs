//! Socket events as messages: where the network layer meets services.
//!
//! Protocol: a service's `socket_backlog` is raised as an event is pushed and lowered when the
//! event leaves the mailbox, by whatever road. Whoever lowers it through half the limit calls
//! [`Network::backlog_cleared`]. The network layer asks [`has_backlog`] and notes a socket that
//! it stops reading under the lock that this call takes, so it cannot miss the call.
//!
//! A service's clean-up comes after it has lost its handle, and takes the lock of its details.
//! [`report_exit_of`] looks for the handle under that lock, so one of the two notices an exit.

use super::message::{Origin, PTYPE_SOCKET};
use super::{Context, Message, registry};
use crate::base::text::laid_out;
use crate::memory::Block;
use std::ffi::{c_char, c_int};
use std::mem::offset_of;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub const SKYNET_SOCKET_TYPE_DATA: c_int = 1;
pub const SKYNET_SOCKET_TYPE_CONNECT: c_int = 2;
pub const SKYNET_SOCKET_TYPE_CLOSE: c_int = 3;
pub const SKYNET_SOCKET_TYPE_ACCEPT: c_int = 4;
pub const SKYNET_SOCKET_TYPE_ERROR: c_int = 5;
pub const SKYNET_SOCKET_TYPE_UDP: c_int = 6;
pub const SKYNET_SOCKET_TYPE_WARNING: c_int = 7;

/// The payload of a `PTYPE_SOCKET` message. For DATA and UDP, `buffer` holds `ud` bytes and the
/// receiver must free it. Otherwise it is NULL, and any text follows the struct.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct SocketMessage {
    pub r#type: c_int,
    pub id: c_int,
    pub ud: c_int,
    pub buffer: *mut c_char,
}

const HEAD: usize = size_of::<SocketMessage>();
/// As in skynet.
const LONGEST_TEXT: usize = 128;
/// What an event costs besides its data: its envelope, two block headers and a mailbox entry.
const EVENT_OVERHEAD: usize = 192;

/// What services need from the network layer.
pub struct Network {
    /// No service will ever see this event.
    pub orphaned: fn(SocketMessage),
    pub backlog_cleared: fn(owner: u32),
    pub owner_exited: fn(),
    pub uncork: fn(socket: i32),
    /// Never waits.
    pub try_uncork: fn(socket: i32),
}

pub(super) static NETWORK: OnceLock<Network> = OnceLock::new();
static BACKLOG_LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);

pub fn connect(network: Network, backlog_limit: usize) {
    NETWORK.get_or_init(|| network);
    BACKLOG_LIMIT.store(backlog_limit, Relaxed);
}

/// Asks for [`Network::owner_exited`] at a service's exit. False if it has exited already.
pub fn report_exit_of(owner: u32) -> bool {
    let Some(context) = registry::peek(owner) else { return false };
    let _details = context.details.lock();
    let is_alive = registry::peek(owner).is_some_and(|again| std::ptr::eq(again, context));
    context.reports_exit.fetch_or(is_alive, Relaxed);
    is_alive
}

pub(super) fn report_exit() {
    NETWORK.get().inspect(|network| (network.owner_exited)());
}

pub enum Body<'a> {
    Text(&'a [u8]),
    Data(Block),
}

#[derive(PartialEq)]
pub enum Delivery {
    Done,
    /// Done, but the owner has too much unread.
    Backlogged,
    NoOwner,
}

pub fn deliver(owner: u32, event_type: c_int, id: c_int, ud: c_int, body: Body) -> Delivery {
    deliver_from(0, owner, event_type, id, ud, body)
}

pub fn deliver_from(
    source: u32,
    owner: u32,
    event_type: c_int,
    id: c_int,
    ud: c_int,
    body: Body,
) -> Delivery {
    let Some(context) = registry::candidate(owner) else {
        return Delivery::NoOwner;
    };
    let (text, data) = match body {
        Body::Text(text) => (&text[..text.len().min(LONGEST_TEXT)], Block::NULL),
        Body::Data(data) => {
            assert!(usize::try_from(ud).is_ok_and(|len| len <= data.len()), "readers trust `ud` as a length");
            (&[][..], data)
        }
    };
    let head: [u8; HEAD] = laid_out([
        (offset_of!(SocketMessage, r#type), &event_type.to_ne_bytes()),
        (offset_of!(SocketMessage, id), &id.to_ne_bytes()),
        (offset_of!(SocketMessage, ud), &ud.to_ne_bytes()),
        (offset_of!(SocketMessage, buffer), &data.as_ptr().expose_provenance().to_ne_bytes()),
    ]);
    let payload = Block::joined([&head, text]);
    // SAFETY: the payload is an event, which takes the data over if it is pushed.
    let message = unsafe { Message::new(PTYPE_SOCKET, source, 0, payload).with_origin(Origin::Socket) };

    let weight = weight(&message);
    let mut backlog = 0;
    let count = || backlog = context.socket_backlog.fetch_add(weight, SeqCst);
    match context.mailbox.push_with(owner, message, count) {
        Ok(action) => super::dispatch::apply(context, action),
        Err(_) => return Delivery::NoOwner,
    }
    data.into_raw();
    if backlog + weight > BACKLOG_LIMIT.load(Relaxed) { Delivery::Backlogged } else { Delivery::Done }
}

/// Over the limit.
pub fn is_backlogged(owner: u32) -> bool {
    backlog_of(owner) > BACKLOG_LIMIT.load(Relaxed)
}

fn backlog_of(owner: u32) -> usize {
    registry::peek(owner).map_or(0, |context| context.socket_backlog.load(SeqCst))
}

/// Not yet down to half the limit.
pub fn has_backlog(owner: u32) -> bool {
    backlog_of(owner) > BACKLOG_LIMIT.load(Relaxed) / 2
}

fn head(message: &Message) -> SocketMessage {
    assert!(message.origin() == Origin::Socket);
    // SAFETY: that origin marks what `deliver` wrote, and a block is aligned for anything.
    unsafe { message.payload().as_ptr().cast::<SocketMessage>().read() }
}

fn weight(message: &Message) -> usize {
    let head = head(message);
    EVENT_OVERHEAD + if head.buffer.is_null() { 0 } else { head.ud as usize }
}

pub(super) fn leave_mailbox(context: &Context, message: &Message) {
    let (weight, half) = (weight(message), BACKLOG_LIMIT.load(Relaxed) / 2);
    let before = context.socket_backlog.fetch_sub(weight, SeqCst);
    if before > half && before - weight <= half {
        NETWORK.get().inspect(|network| (network.backlog_cleared)(context.handle()));
    }
}

/// Frees the data of an event that no callback will see, and tells the network layer.
pub(super) fn discard(message: Message) {
    let head = head(&message);
    // SAFETY: `deliver` gave the data to the receiver, who never got it.
    drop(unsafe { Block::from_raw(head.buffer.cast(), 0) });
    NETWORK.get().inspect(|network| (network.orphaned)(head));
}

/// The event's head and its data or text; `None` if the message is not a socket event.
pub(super) fn view(message: &Message) -> Option<(SocketMessage, &[u8])> {
    let head = (message.origin() == Origin::Socket).then(|| head(message))?;
    if head.buffer.is_null() {
        return Some((head, &message.payload().bytes()[HEAD..]));
    }
    // SAFETY: the data holds `ud` bytes, and is not freed before the message is dispatched.
    Some((head, unsafe { std::slice::from_raw_parts(head.buffer.cast(), head.ud as usize) }))
}
