//! `skynet_handle.h`: handles and local names.

use super::convert::pointer_to;
use crate::memory::heap;
use crate::service::registry::{self, Held};
use crate::service::{Context, lifecycle, names};
use std::ffi::{c_char, c_int};
use std::ptr;

/// Gives a context another handle, which takes over one of the caller's references. Returns 0 if
/// every handle is in use.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_handle_register(context: *mut Context) -> u32 {
    match registry::add_alias(required!(context, 0)) {
        Some(handle) => handle,
        None => refuse!("every handle is in use", 0),
    }
}

/// Takes a handle and its names away. Returns 1, or 0 if it was not in use.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_handle_retire(handle: u32) -> c_int {
    lifecycle::retire(handle).into()
}

/// A reference to the service, to be given up with `skynet_context_release`, or NULL.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_handle_grab(handle: u32) -> *mut Context {
    pointer_to(registry::grab(handle).map(Held::leak))
}

/// Retires every handle at once. The ABORT command also lets the logger finish.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_handle_retireall() {
    lifecycle::retire_all();
}

/// The handle that has this name, written without its dot, or 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_handle_findname(name: *const c_char) -> u32 {
    names::find(required_text!(name, 0).to_bytes()).unwrap_or(0)
}

/// Names a handle. Returns the core's copy, which lasts until the handle is retired, or NULL if
/// the name is taken.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_handle_namehandle(handle: u32, name: *const c_char) -> *const c_char {
    names::register(handle, required_text!(name, ptr::null()).to_bytes()).unwrap_or(ptr::null())
}

/// Declared in the header's own text, because master gives it a second argument.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_handle_init(harbor: c_int) {
    super::skynet_harbor::skynet_harbor_init(harbor);
}

/// Prepares the calling thread's memory figures. Optional: any thread may use handles.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_handle_register_thread() {
    heap::thread_stats();
}
