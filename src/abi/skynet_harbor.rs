//! `skynet_harbor.h`: messages between nodes.

use super::skynet_mq::split_size;
use crate::base::dialect::{self, SKYNET_DIALECT_UNTYPED_HARBOR};
use crate::memory::Block;
use crate::service::harbor::{self, Remote, RemoteMessage};
use crate::service::{Context, Message, registry};
use std::ffi::{c_int, c_void};

/// Passes a message to the harbor service. The core takes over `rmsg` and the message inside it,
/// both `malloc` blocks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_harbor_send(rmsg: *mut RemoteMessage, source: u32, session: c_int) {
    if rmsg.is_null() {
        refuse!("rmsg is NULL");
    }
    // SAFETY: both blocks are ours now. An old envelope ends before `type`, which is not read.
    unsafe {
        let _envelope = Block::from_raw(rmsg.cast(), 0);
        let (ptype, size) = match dialect::has(SKYNET_DIALECT_UNTYPED_HARBOR) {
            true => split_size((*rmsg).sz),
            false => ((*rmsg).r#type as u8, (*rmsg).sz),
        };
        let message = Message::new(ptype, source, session, Block::from_raw((*rmsg).message.cast_mut(), size));
        match (*rmsg).destination.handle {
            0 => harbor::forward(Remote::Name(&(*rmsg).destination.name.map(|byte| byte as u8)), message),
            handle => harbor::forward(Remote::Handle(handle), message),
        };
    }
}

/// Whether a handle is on another node.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_harbor_message_isremote(handle: u32) -> c_int {
    registry::is_remote(handle).into()
}

/// Sets this node's harbor, 0 to 255. Call it before the first launch.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_harbor_init(harbor: c_int) {
    match u8::try_from(harbor) {
        Ok(harbor) => registry::set_harbor(harbor),
        Err(_) => refuse!("harbor is not in 0..255"),
    }
}

/// Makes a context the harbor service. It stays until `skynet_harbor_exit`, and does not keep the
/// node alive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_harbor_start(ctx: *mut c_void) {
    let ctx = ctx.cast::<Context>();
    harbor::start(required!(ctx));
}

/// Lets go of the harbor service.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_harbor_exit() {
    harbor::stop();
}
