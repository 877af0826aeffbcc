//! `skynet_env.h`: the node's settings.

use crate::service::env;
use std::ffi::{CStr, c_char};
use std::ptr;

/// The value, which lasts as long as the process, or NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_getenv(key: *const c_char) -> *const c_char {
    env::get(required_text!(key, ptr::null()).to_bytes()).map_or(ptr::null(), CStr::as_ptr)
}

/// Copies both strings. A key is set once: a second value is refused with a log line.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_setenv(key: *const c_char, value: *const c_char) {
    env::set(0, required_text!(key).to_bytes(), required_text!(value));
}

/// Has nothing to do: the table is ready from the start.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_env_init() {}
