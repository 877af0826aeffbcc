//! `skynet_daemon.h`.

use super::convert::report_failure;
use crate::node::daemon::{self, Starter};
use std::ffi::{c_char, c_int};

/// Locks `pidfile` and moves to the background. Call it before starting any thread. Returns 0 in
/// the daemon, or 1 with the cause on stderr.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn daemon_init(pidfile: *const c_char) -> c_int {
    daemon::detach(required_text!(pidfile, 1))
        .map(Starter::report_success)
        .map_or_else(report_failure, |()| 0)
}

/// Removes `pidfile`. Returns 0 or -1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn daemon_exit(pidfile: *const c_char) -> c_int {
    daemon::remove_pidfile(required_text!(pidfile, -1)).map_or(-1, |()| 0)
}
