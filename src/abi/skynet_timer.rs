//! `skynet_timer.h`: timers and clocks.

use crate::base::clock::{self, MICROSECOND};
use crate::timer;
use std::ffi::c_int;

/// After `time` centiseconds the service gets an empty `PTYPE_RESPONSE` with this session.
/// Returns the session, or -1 if `time` is not positive and there is no such service.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_timeout(handle: u32, time: c_int, session: c_int) -> c_int {
    if timer::after_ticks(handle, session, time.into()) { session } else { -1 }
}

/// Fires the timers that are due. A program with its own threads calls it every few milliseconds.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_updatetime() {
    timer::expire();
}

/// When the node started, in Unix seconds.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_starttime() -> u32 {
    clock::start_time()
}

/// This thread's processor time, in microseconds.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_thread_time() -> u64 {
    clock::thread_cpu() / MICROSECOND
}

/// Starts the node's clock, if nothing has read it yet.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_timer_init() {
    clock::start_time();
}
