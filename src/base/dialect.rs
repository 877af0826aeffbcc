//! All that differs between skynet releases. With no flag set, the core speaks v1.8.0.

use std::sync::atomic::{AtomicU32, Ordering};

/// Up to v1.1: `struct remote_message` has no `type`, and arrives as the original message type.
pub const SKYNET_DIALECT_UNTYPED_HARBOR: u32 = 1;
/// Up to v1.3: `struct socket_info` has no `reading` or `writing`.
pub const SKYNET_DIALECT_SHORT_SOCKET_INFO: u32 = 2;
/// Up to v1.4: end of file and errors free a socket at once, and `close` answers its caller.
pub const SKYNET_DIALECT_FULL_CLOSE: u32 = 4;
/// After v1.8.0: `skynet_context_new` returns the handle, even if the service exited in `_init`.
pub const SKYNET_DIALECT_NEW_RETURNS_HANDLE: u32 = 8;
/// Up to v1.3: `memory_info_dump` takes no argument.
pub const SKYNET_DIALECT_NO_DUMP_OPTIONS: u32 = 16;
/// Up to v1.7: the error that answers a dead service's mail has session 0.
pub const SKYNET_DIALECT_SESSIONLESS_BOUNCE: u32 = 32;
/// In v1.0: each ordinary send that finds over 1 MiB unsent warns its caller, and nothing else warns.
pub const SKYNET_DIALECT_WARN_SENDER: u32 = 64;

static FLAGS: AtomicU32 = AtomicU32::new(0);

pub fn set(flags: u32) {
    FLAGS.store(flags, Ordering::Relaxed);
}

pub fn has(flag: u32) -> bool {
    FLAGS.load(Ordering::Relaxed) & flag != 0
}
