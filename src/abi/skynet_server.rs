//! `skynet_server.h`: contexts, and dispatching on a program's own threads.

use super::convert::{Queue, exit_with, pointer_to};
use super::skynet_mq::RawMessage;
use crate::base::dialect::{self, SKYNET_DIALECT_NEW_RETURNS_HANDLE};
use crate::memory::{Block, CurrentHandle};
use crate::node;
use crate::service::worker_status::{self, WorkerStatus};
use crate::service::{Context, Message, dispatch, lifecycle, loan, registry, send};
use std::ffi::{c_char, c_int, c_void};
use std::ptr;

/// Declared in the header's own text, because master gives it another result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_context_new(name: *const c_char, parm: *const c_char) -> *mut Context {
    let launched = lifecycle::launch(required_text!(name, ptr::null_mut()).to_bytes(), optional_text!(parm));
    match dialect::has(SKYNET_DIALECT_NEW_RETURNS_HANDLE) {
        // A `uint32_t` comes back in the same register.
        true => ptr::without_provenance_mut(launched.map_or(0, |launched| launched.handle as usize)),
        false => pointer_to(launched.and_then(|launched| launched.context)),
    }
}

/// Launches a service on this thread. Returns its handle, or 0. Under `SKYNET_API_MASTER`,
/// `skynet_context_new` is this function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_context_launch(name: *const c_char, parm: *const c_char) -> u32 {
    lifecycle::launch(required_text!(name, 0).to_bytes(), optional_text!(parm))
        .map_or(0, |launched| launched.handle)
}

/// Adds a reference to a context that the caller may already use.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_context_grab(ctx: *mut Context) {
    lifecycle::hold(required!(ctx));
}

/// Adds a reference, and stops the service from keeping the node alive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_context_reserve(ctx: *mut Context) {
    lifecycle::reserve(required!(ctx));
}

/// Declared in the header's own text, because master gives it no result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_context_release(ctx: *mut Context) -> *mut Context {
    pointer_to(Some(required!(ctx, ptr::null_mut())).filter(|context| lifecycle::release(context)))
}

/// The service's handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_context_handle(ctx: *mut Context) -> u32 {
    required!(ctx, 0).handle()
}

/// Appends a message to a local service's mailbox. Returns 0 and takes over `data`, or returns -1
/// and leaves it to the caller.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_context_push(handle: u32, message: *mut RawMessage) -> c_int {
    let message = required!(message, -1);
    // SAFETY: the caller gives the data up, and gets it back on failure.
    let posted = send::post(handle, unsafe { message.take() });
    posted.map_err(|refused| refused.into_payload().into_raw()).map_or(-1, |()| 0)
}

/// Appends a message to the mailbox of a context that the caller has a reference to, and takes
/// over `msg`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_context_send(
    context: *mut Context,
    msg: *mut c_void,
    sz: usize,
    source: u32,
    r#type: c_int,
    session: c_int,
) {
    // SAFETY: the caller gives the block up.
    let payload = unsafe { Block::from_raw(msg, sz) };
    send::post_held(required!(context), Message::new(r#type as u8, source, session, payload));
}

/// The service's next session: 1, 2, and after `INT_MAX`, 1 again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_context_newsession(ctx: *mut Context) -> c_int {
    required!(ctx, -1).new_session()
}

/// Serves `q`, or with NULL any runnable queue: one message if `weight` is negative, else the
/// backlog shifted right by `weight`. Returns the queue to pass next, or NULL if none is runnable.
/// `sm` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_context_message_dispatch(
    sm: *mut WorkerStatus,
    q: *mut Queue,
    weight: c_int,
) -> *mut Queue {
    // SAFETY: the rule at the top of this folder.
    let (status, queue) = unsafe { (sm.as_ref(), q.as_ref()) };
    pointer_to(loan::dispatch(status.unwrap_or(&WorkerStatus::default()), queue, weight))
}

/// The number of services that keep the node alive.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_context_total() -> c_int {
    registry::living() as c_int
}

/// Serves all of a service's messages on this thread, unless another thread is running it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_context_dispatchall(context: *mut Context) {
    loan::dispatch_all(required!(context));
}

/// Sets the flag that `STAT endless` reports.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_context_endless(handle: u32) {
    worker_status::flag_endless(handle);
}

/// Call it first, on the main thread. Exits if the process does not use this library's `malloc`.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_globalinit() {
    node::init().unwrap_or_else(|cause| exit_with(cause));
}

/// Has nothing to do: the core's tables last as long as the process.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_globalexit() {}

/// Says which `THREAD_*` the caller is, for `skynet_current_handle` and the memory figures.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_initthread(m: c_int) {
    CurrentHandle::set(m.wrapping_neg() as u32);
}

/// Whether `STAT cpu` and `STAT time` report. They do by default.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_profile_enable(enable: c_int) {
    dispatch::set_profiling(enable != 0);
}
