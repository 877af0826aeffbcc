//! Messages for other nodes, which go to the harbor service in an envelope.

use super::message::{Origin, PTYPE_HARBOR, PTYPE_SYSTEM};
use super::{Context, Message, lifecycle, log, send};
use crate::base::atomic_ref::AtomicRef;
use crate::base::dialect::{self, SKYNET_DIALECT_UNTYPED_HARBOR};
use crate::base::text::laid_out;
use crate::memory::Block;
use std::ffi::{c_char, c_int, c_void};
use std::mem::offset_of;

pub const GLOBALNAME_LENGTH: usize = 16;
#[allow(dead_code, reason = "for C")]
pub const REMOTE_MAX: usize = 256;

/// A handle on another node, or a global name if the handle is 0.
#[repr(C)]
pub struct RemoteName {
    pub name: [c_char; GLOBALNAME_LENGTH],
    pub handle: u32,
}

/// The harbor service frees `message`; the core frees the envelope.
#[repr(C)]
pub struct RemoteMessage {
    pub destination: RemoteName,
    pub message: *const c_void,
    pub sz: usize,
    pub r#type: c_int,
}

pub enum Remote<'a> {
    Handle(u32),
    Name(&'a [u8]),
}

/// Holds a reference, which `stop` gives up.
static SERVICE: AtomicRef<Context> = AtomicRef::empty();

pub fn start(context: &'static Context) {
    lifecycle::reserve(context);
    SERVICE.store(Some(context));
}

pub fn stop() {
    SERVICE.take().map(lifecycle::release);
}

/// False if the message was refused, and freed.
#[inline(never)]
#[allow(unsafe_code)]
pub fn forward(destination: Remote, message: Message) -> bool {
    let Message { source, session, ptype, stamp, .. } = message;
    let payload = message.into_payload();
    let harbor = match SERVICE.load() {
        _ if matches!(ptype, PTYPE_SYSTEM | PTYPE_HARBOR) => Err("its type is for the harbor's own use"),
        None => Err("no harbor service has started"),
        Some(harbor) => Ok(harbor.handle()),
    };
    let refuse = |cause| log::line(source, format!("error: Can't send a message to another node: {cause}"));
    let Ok(harbor) = harbor.map_err(refuse) else {
        return false;
    };

    let (handle, name) = match destination {
        Remote::Handle(handle) => (handle, &[][..]),
        Remote::Name(name) => (0, &name[..name.len().min(GLOBALNAME_LENGTH)]),
    };
    let bytes: [u8; size_of::<RemoteMessage>()] = laid_out([
        (offset_of!(RemoteName, name), name),
        (offset_of!(RemoteName, handle), &handle.to_ne_bytes()),
        (offset_of!(RemoteMessage, message), &payload.as_ptr().expose_provenance().to_ne_bytes()),
        (offset_of!(RemoteMessage, sz), &payload.len().to_ne_bytes()),
        (offset_of!(RemoteMessage, r#type), &c_int::from(ptype).to_ne_bytes()),
    ]);
    let (ptype, len) = match dialect::has(SKYNET_DIALECT_UNTYPED_HARBOR) {
        true => (ptype, offset_of!(RemoteMessage, r#type)),
        false => (PTYPE_SYSTEM, bytes.len()),
    };
    let envelope = Message::new(ptype, source, session, Block::copy_of(&bytes[..len])).with_stamp(stamp);
    // SAFETY: those bytes are an envelope, which takes the payload over if it is posted.
    let envelope = unsafe { envelope.with_origin(Origin::Envelope) };
    let posted = send::post(harbor, envelope).is_ok();
    if posted {
        payload.into_raw();
    }
    posted
}

/// Frees the message inside an envelope that the harbor service will never see.
#[allow(unsafe_code)]
pub(super) fn discard(envelope: Message) {
    assert!(envelope.origin() == Origin::Envelope);
    // SAFETY: `Origin::Envelope` marks what `forward` wrote, and the pointer's owner is gone.
    unsafe {
        let inner = envelope.payload().as_ptr().byte_add(offset_of!(RemoteMessage, message));
        drop(Block::from_raw(inner.cast::<*mut c_void>().read(), 0));
    }
}
