//! C's pointers as Rust's values, and the refusal of bad arguments.

use crate::base::text::complain;
use crate::memory::CurrentHandle;
use crate::service::{Context, log};
use std::ffi::{CStr, c_char};

/// A service's context is also its queue; C knows them by two names.
pub type Queue = Context;

/// Logs why a call is refused.
#[cold]
pub fn refuse(function: &str, cause: &str) {
    let function = function.trim_end_matches("::here").rsplit("::").next().unwrap_or(function);
    let line = format!("error: {function}: {cause}");
    match log::logger() {
        Some(_) => log::line(CurrentHandle::get(), line),
        None => complain(line),
    }
}

/// Refuses the call that it is written in, and returns `$failure` from it.
macro_rules! refuse {
    ($cause:expr $(, $failure:expr)?) => {{
        fn here() {}
        $crate::abi::convert::refuse(std::any::type_name_of_val(&here), $cause);
        return $($failure)?;
    }};
}

/// The reference behind a pointer argument. For NULL the call is refused.
macro_rules! required {
    ($pointer:ident $(, $failure:expr)?) => {
        // SAFETY: the rule at the top of this folder.
        match unsafe { $pointer.as_ref() } {
            Some(value) => value,
            None => refuse!(concat!(stringify!($pointer), " is NULL") $(, $failure)?),
        }
    };
}

/// The string behind a pointer argument, if it is not NULL.
macro_rules! optional_text {
    ($pointer:expr) => {{
        let pointer = $pointer;
        // SAFETY: the rule at the top of this folder.
        unsafe { $crate::abi::convert::text(pointer) }
    }};
}

/// The string behind a pointer argument. For NULL the call is refused.
macro_rules! required_text {
    ($pointer:ident $(, $failure:expr)?) => {
        match optional_text!($pointer) {
            Some(text) => text,
            None => refuse!(concat!(stringify!($pointer), " is NULL") $(, $failure)?),
        }
    };
}

#[inline(always)]
pub unsafe fn text<'a>(pointer: *const c_char) -> Option<&'a CStr> {
    // SAFETY: the caller passes NULL or a C string.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) })
}

#[inline(always)]
pub unsafe fn handle_or_zero(context: *mut Context) -> u32 {
    // SAFETY: the caller passes NULL or a context.
    unsafe { context.as_ref() }.map_or(0, Context::handle)
}

pub fn pointer_to<T>(value: Option<&'static T>) -> *mut T {
    value.map_or(std::ptr::null(), std::ptr::from_ref).cast_mut()
}

/// For failures that skynet's interface can only answer by exiting.
pub fn exit_with(cause: Vec<u8>) -> ! {
    std::process::exit(report_failure(cause))
}

/// Returns the exit status. An empty cause has been logged already.
pub fn report_failure(cause: Vec<u8>) -> i32 {
    if !cause.is_empty() {
        complain(cause);
    }
    1
}
