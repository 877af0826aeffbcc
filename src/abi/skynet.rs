//! `skynet.h`: what nearly every service uses.

use super::parcel::{FAILED, Parcel, no_such_service};
use crate::base::clock;
use crate::base::text::{complain, join};
use crate::memory::{Block, CurrentHandle, ledger};
use crate::node::command;
use crate::service::module::CallbackFn;
use crate::service::send::{self, Address};
use crate::service::{Context, Message, names, registry};
use std::ffi::{c_char, c_int, c_void};
use std::ptr;

/// OR it into a type: `msg` is a `malloc` block that the core takes over, even if the send fails.
pub const PTYPE_TAG_DONTCOPY: c_int = 0x10000;
/// OR it into a type: the message gets the sender's next session. `session` must be 0.
pub const PTYPE_TAG_ALLOCSESSION: c_int = 0x20000;

/// Runs a text command, such as `TIMEOUT` or `LAUNCH`. The result is NULL, or a string that the
/// core owns and that lasts until this service's next command.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_command(
    context: *mut Context,
    cmd: *const c_char,
    parm: *const c_char,
) -> *const c_char {
    let (context, cmd) = (required!(context, ptr::null()), required_text!(cmd, ptr::null()));
    command::execute(context, cmd.to_bytes(), optional_text!(parm)).unwrap_or(ptr::null())
}

/// The handle for `:hex` or `.name`, or 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_queryname(context: *mut Context, name: *const c_char) -> u32 {
    let address = Address::parse(required_text!(name, 0).to_bytes());
    // SAFETY: the rule at the top of this folder.
    let source = unsafe { super::convert::handle_or_zero(context) };
    address.resolve(source, ["error: Don't support query global name ", ""]).unwrap_or(0)
}

/// Sends a message, from any thread; it is in the receiver's mailbox when the call returns. `msg`
/// is copied unless `type` has `PTYPE_TAG_DONTCOPY`. Source 0 means the context's own handle.
/// Returns the session, -1 if there is no such service, or -2 if the message is too large.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_send(
    context: *mut Context,
    source: u32,
    destination: u32,
    r#type: c_int,
    session: c_int,
    msg: *mut c_void,
    sz: usize,
) -> c_int {
    #[inline(never)]
    unsafe extern "C" fn slow_path(
        context: *mut Context,
        source: u32,
        destination: u32,
        flags: c_int,
        session: c_int,
        data: *mut c_void,
        size: usize,
    ) -> c_int {
        // SAFETY: the arguments are passed on as they came.
        unsafe { Parcel::new(context, source, flags, session, data, size) }.send(destination)
    }
    // The plain case comes first, where it needs few registers.
    // SAFETY: the rule at the top of this folder; without flags, `msg` holds `sz` bytes.
    unsafe {
        if let (Some(context), 0, 1.., Ok(ptype)) =
            (context.as_ref(), source, destination, u8::try_from(r#type))
            && let Some(payload) = Block::copy_at_once(msg.cast(), sz)
        {
            let sent = send::send(destination, Message::sent(ptype, context.handle(), session, payload));
            return if sent { session } else { no_such_service(ptype, true) };
        }
        slow_path(context, source, destination, r#type, session, msg, sz)
    }
}

/// As `skynet_send`, to `:hex`, to a local `.name`, or to a global name through the harbor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_sendname(
    context: *mut Context,
    source: u32,
    destination: *const c_char,
    r#type: c_int,
    session: c_int,
    msg: *mut c_void,
    sz: usize,
) -> c_int {
    // SAFETY: the arguments are passed on as they came.
    let parcel = unsafe { Parcel::new(context, source, r#type, session, msg, sz) };
    let handle = match Address::parse(required_text!(destination, FAILED).to_bytes()) {
        Address::Handle(handle) => Some(handle),
        Address::Local(name) => names::find(name),
        Address::Global(name) => return parcel.send_to_global_name(name),
    };
    handle.map_or_else(|| no_such_service(r#type as u8, !context.is_null()), |handle| parcel.send(handle))
}

/// Whether a handle is on another node. Its harbor is stored in `harbor`, unless that is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_isremote(_context: *mut Context, handle: u32, harbor: *mut c_int) -> c_int {
    // SAFETY: the rule at the top of this folder.
    if let Some(harbor) = unsafe { harbor.as_mut() } {
        *harbor = (handle >> registry::HANDLE_REMOTE_SHIFT) as c_int;
    }
    registry::is_remote(handle).into()
}

/// Sets the service's message handler. With NULL, its messages are freed unread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_callback(context: *mut Context, ud: *mut c_void, cb: CallbackFn) {
    let callback = required!(context).callback();
    // SAFETY: a service sets its own handler, and vouches for the pair.
    unsafe { callback.set(cb, ud) }
}

/// The service that this thread ran last. A thread that has run none has 0 or a negated `THREAD_*`.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_current_handle() -> u32 {
    CurrentHandle::get()
}

/// Centiseconds since `skynet_starttime`, by a monotonic clock.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_now() -> u64 {
    clock::now()
}

/// Prints the current service's C memory to stderr, after `info`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_debug_memory(info: *const c_char) {
    let (handle, info) = (CurrentHandle::get(), required_text!(info).to_bytes());
    complain(join!(format!("[:{handle:08x}] "), info, format!(" {:#x}", ledger::bytes_of(handle))));
}
