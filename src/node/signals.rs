//! Turns signals into bytes on a pipe, for the supervisor to read.

use libc::{SIG_DFL, SIG_IGN, SIGHUP, SIGINT, SIGPIPE, SIGTERM, c_int, sighandler_t};
use rustix::pipe::{PipeFlags, pipe_with};
use std::io;
use std::os::fd::{IntoRawFd, OwnedFd};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

static PIPE: AtomicI32 = AtomicI32::new(-1);
static NODE_PID: AtomicI32 = AtomicI32::new(0);

/// Sets a signal's handler if one is given, and returns the one that it had.
fn swap_handler(signal: c_int, handler: Option<sighandler_t>) -> sighandler_t {
    // SAFETY: all zeros is a valid `sigaction`, and a handler is either special or `note`.
    unsafe {
        let (mut new, mut old): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        new.sa_sigaction = handler.unwrap_or(SIG_DFL);
        new.sa_flags = libc::SA_RESTART;
        libc::sigaction(signal, handler.map_or(std::ptr::null(), |_| &raw const new), &mut old);
        old.sa_sigaction
    }
}

extern "C" fn note(signal: c_int) {
    // SAFETY: these calls are safe in a signal handler, and `errno` is put back.
    unsafe {
        // A forked child has the handler but no supervisor.
        if libc::getpid() != NODE_PID.load(Relaxed) {
            swap_handler(signal, Some(SIG_DFL));
            libc::raise(signal);
            return;
        }
        let errno = *libc::__errno_location();
        libc::write(PIPE.load(Relaxed), [signal as u8].as_ptr().cast(), 1);
        *libc::__errno_location() = errno;
    }
}

/// Returns the pipe. SIGTERM and SIGINT are left alone if the program handles or ignores them.
pub fn catch() -> io::Result<OwnedFd> {
    let (reader, writer) = pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK)?;
    PIPE.store(writer.into_raw_fd(), Relaxed);
    NODE_PID.store(std::process::id() as i32, Relaxed);
    swap_handler(SIGPIPE, Some(SIG_IGN));
    for signal in [SIGHUP, SIGTERM, SIGINT] {
        if signal == SIGHUP || swap_handler(signal, None) == SIG_DFL {
            swap_handler(signal, Some(note as extern "C" fn(c_int) as sighandler_t));
        }
    }
    Ok(reader)
}

/// Gives SIGTERM and SIGINT back, for a program that goes on after the node has ended.
pub fn release() {
    for signal in [SIGTERM, SIGINT] {
        if swap_handler(signal, None) == note as extern "C" fn(c_int) as sighandler_t {
            swap_handler(signal, Some(SIG_DFL));
        }
    }
}

/// Ends the process as the signal would have.
pub fn die_of(signal: c_int) -> ! {
    swap_handler(signal, Some(SIG_DFL));
    // SAFETY: both calls only end the process.
    unsafe {
        libc::raise(signal);
        // PID 1 is immune to a signal's default action, so it exits as a shell would report it.
        libc::_exit(128 + signal)
    }
}
