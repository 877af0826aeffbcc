//! `skynet_monitor.h`: endless-loop warnings, for a program that brings its own threads.

use crate::service::worker_status::WorkerStatus;

/// One for each dispatching thread. Free it with `skynet_monitor_delete`.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_monitor_new() -> *mut WorkerStatus {
    Box::into_raw(Box::default())
}

/// Frees a monitor. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_monitor_delete(monitor: *mut WorkerStatus) {
    if !monitor.is_null() {
        // SAFETY: `skynet_monitor_new` made it, and the caller is done with it.
        drop(unsafe { Box::from_raw(monitor) });
    }
}

/// Notes that a message begins, or with destination 0, that it has ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_monitor_trigger(monitor: *mut WorkerStatus, source: u32, destination: u32) {
    required!(monitor).trigger(source, destination);
}

/// Warns if the thread is in the same message as at the last check.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_monitor_check(monitor: *mut WorkerStatus) {
    required!(monitor).check();
}
