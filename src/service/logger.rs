//! The logger that runs when `cpath` has none. Its lines look like those of skynet's own.

use super::message::{PTYPE_SYSTEM, PTYPE_TEXT};
use super::module::Module;
use super::{Context, log};
use crate::base::text::{complain, join};
use crate::base::{clock, os};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::fs::File;
use std::io::{self, Write};

// SAFETY: each of these asks only for what the core promises a module.
pub const MODULE: Module = unsafe { Module::new(Some(create), Some(init), Some(release), None) };

#[derive(Default)]
struct Logger {
    /// `None` writes to stdout.
    file: Option<(Vec<u8>, File)>,
    failing: bool,
}

impl Logger {
    /// If the file cannot be opened again, the old one stays in use.
    fn reopen(&mut self) {
        if let Some((path, file)) = &mut self.file {
            match log::open_file(path) {
                Ok(reopened) => *file = reopened,
                Err(cause) => log::line(0, cause),
            }
        }
    }

    fn write(&mut self, source: u32, text: &[u8]) {
        let written: io::Result<()> = match &mut self.file {
            Some((_, file)) => file.write_all(&join!(timestamp(), log::format(source, text))),
            None => os::print(&log::format(source, text)),
        };
        // A full disk is reported once, not for each line.
        match written {
            Ok(()) => self.failing = false,
            Err(_) if self.failing => {}
            Err(error) => {
                self.failing = true;
                complain(join!("error: Can't write the log : ", os::describe(error)));
            }
        }
    }
}

fn timestamp() -> Vec<u8> {
    let now = clock::now();
    let seconds = u64::from(clock::start_time()) + now / 100;
    join!(os::local_time(seconds, c"%d/%m/%y %H:%M:%S"), format!(".{:02} ", now % 100))
}

extern "C" fn create() -> *mut c_void {
    Box::into_raw(Box::<Logger>::default()).cast()
}

unsafe extern "C" fn init(logger: *mut c_void, context: *mut Context, path: *const c_char) -> c_int {
    // SAFETY: the core passes what `create` made, the service's context, and null or a C string.
    // The logger lasts until `release`, and no message is dispatched during `init`.
    unsafe {
        if !path.is_null() {
            let path = CStr::from_ptr(path).to_bytes();
            // The node explains a failure, as it does for the stock logger.
            let Ok(file) = log::open_file(path) else {
                return 1;
            };
            (*logger.cast::<Logger>()).file = Some((path.to_vec(), file));
        }
        (*context).callback.set(Some(receive), logger);
    }
    0
}

unsafe extern "C" fn receive(
    _: *mut Context,
    logger: *mut c_void,
    ptype: c_int,
    _: c_int,
    source: u32,
    text: *const c_void,
    len: usize,
) -> c_int {
    // SAFETY: callbacks come one at a time, with what `create` made.
    let logger = unsafe { &mut *logger.cast::<Logger>() };
    match ptype as u8 {
        PTYPE_SYSTEM => logger.reopen(),
        PTYPE_TEXT if text.is_null() => logger.write(source, b""),
        // SAFETY: a payload holds as many bytes as its message says.
        PTYPE_TEXT => logger.write(source, unsafe { std::slice::from_raw_parts(text.cast(), len) }),
        _ => {}
    }
    0
}

unsafe extern "C" fn release(logger: *mut c_void) {
    // SAFETY: `create` made it, and this is the last call.
    drop(unsafe { Box::from_raw(logger.cast::<Logger>()) });
}
