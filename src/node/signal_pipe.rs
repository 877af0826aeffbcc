//! The signals that ask for something. They become bytes on a pipe, for the supervisor.

use super::ending;
use super::signals::{self, end_process, handle, handle_unless_taken, is_node_process, restore_default};
use libc::{SIGHUP, SIGINT, SIGPIPE, SIGTERM, c_int, c_void, siginfo_t};
use rustix::pipe::{PipeFlags, pipe_with};
use std::io;
use std::os::fd::{IntoRawFd, OwnedFd};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

static PIPE: AtomicI32 = AtomicI32::new(-1);

extern "C" fn note(signal: c_int, _: *mut siginfo_t, _: *mut c_void) {
    if !is_node_process() {
        end_process(-signal);
    }
    // SAFETY: both calls are safe in a signal handler, and `errno` is put back.
    unsafe {
        let errno = *libc::__errno_location();
        if signal == SIGHUP || ending::note_signal(signal) {
            libc::write(PIPE.load(Relaxed), [signal as u8].as_ptr().cast(), 1);
        }
        *libc::__errno_location() = errno;
    }
}

/// Returns the pipe.
pub fn catch() -> io::Result<OwnedFd> {
    let (reader, writer) = pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK)?;
    PIPE.store(writer.into_raw_fd(), Relaxed);
    signals::note_node_process();
    signals::ignore(SIGPIPE);
    // SAFETY: `note` takes no lock and allocates nothing.
    unsafe {
        handle(SIGHUP, note);
        handle_unless_taken(SIGTERM, note);
        handle_unless_taken(SIGINT, note);
    }
    Ok(reader)
}

/// Gives SIGTERM and SIGINT back, for a program that goes on after the node has ended.
pub fn release() {
    restore_default(SIGTERM, note);
    restore_default(SIGINT, note);
}
