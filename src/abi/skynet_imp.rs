//! `skynet_imp.h`: starting a node.

#![allow(dead_code, reason = "the constants are for C")]

use super::convert::exit_with;
use crate::node;
use crate::node::settings::{self, Basics, Checked, Extras, HARBORS, THREADS};
use std::ffi::{c_char, c_int};

pub const THREAD_WORKER: c_int = 0;
pub const THREAD_MAIN: c_int = 1;
pub const THREAD_SOCKET: c_int = 2;
pub const THREAD_TIMER: c_int = 3;
pub const THREAD_MONITOR: c_int = 4;

/// `daemon` is a pid file, and `logger` the argument of the service `logservice`. A NULL string
/// takes skynet's default.
#[repr(C)]
pub struct Config {
    pub thread: c_int,
    pub harbor: c_int,
    pub profile: c_int,
    pub daemon: *const c_char,
    pub module_path: *const c_char,
    pub bootstrap: *const c_char,
    pub logger: *const c_char,
    pub logservice: *const c_char,
}

unsafe fn basics(config: &Config) -> Checked<Basics<'_>> {
    Ok(Basics {
        threads: settings::in_range("thread", config.thread, THREADS)? as usize,
        harbor: settings::in_range("harbor", config.harbor, HARBORS)? as u8,
        profile: config.profile != 0,
        pidfile: optional_text!(config.daemon),
        module_path: optional_text!(config.module_path).unwrap_or(settings::MODULE_PATH),
        bootstrap: optional_text!(config.bootstrap).unwrap_or(settings::BOOTSTRAP),
        log_service: optional_text!(config.logservice).unwrap_or(settings::LOG_SERVICE),
        log_argument: optional_text!(config.logger),
    })
}

/// Runs a node, and returns when it has ended. If it cannot start, or a graceful stop is cut short,
/// the process exits with status 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_start(config: *mut Config) {
    let config = required!(config);
    // SAFETY: the rule at the top of this folder covers the strings too.
    let basics = unsafe { basics(config) };
    match basics.and_then(|basics| node::run(&basics, &Extras::from_env()?)) {
        Ok(0) => {}
        failure => exit_with(failure.err().unwrap_or_default()),
    }
}
