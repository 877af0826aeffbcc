//! `skynet_error`. Rust exports only its own functions, so the export is a jump to `error.c`,
//! which leaves the arguments where they are. The way back is a jump too, to keep it unexported.

use super::convert::{handle_or_zero, refuse};
use crate::service::{Context, log};
use std::arch::{global_asm, naked_asm};
use std::ffi::{c_char, c_int};

#[cfg(target_arch = "x86_64")]
macro_rules! jump {
    () => {
        "jmp {}"
    };
}
#[cfg(target_arch = "aarch64")]
macro_rules! jump {
    () => {
        "b {}"
    };
}

unsafe extern "C" {
    fn skynet_error_format();
}

/// The real signature is in `skynet.h`.
#[unsafe(naked)]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_error() {
    naked_asm!(jump!(), sym skynet_error_format)
}

global_asm!(
    ".pushsection .text.skynet_error_deliver,\"ax\"",
    ".balign 4",
    ".globl skynet_error_deliver",
    ".hidden skynet_error_deliver",
    ".type skynet_error_deliver,%function",
    "skynet_error_deliver:",
    jump!(),
    ".popsection",
    sym deliver,
);

unsafe extern "C" fn deliver(context: *mut Context, text: *const c_char, length: c_int) {
    match usize::try_from(length) {
        // SAFETY: `error.c` passes `length` readable bytes, and its caller's context.
        Ok(length) if !text.is_null() => unsafe {
            log::line(handle_or_zero(context), std::slice::from_raw_parts(text.cast(), length));
        },
        _ => refuse("skynet_error", "the line could not be formatted"),
    }
}
