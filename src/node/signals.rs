//! Signal handlers. Those that ask for something become bytes on a pipe, for the supervisor.

use libc::{SIG_DFL, SIG_IGN, SIGHUP, SIGINT, SIGPIPE, SIGTERM, c_int, sighandler_t};
use rustix::pipe::{PipeFlags, pipe_with};
use std::io;
use std::os::fd::{IntoRawFd, OwnedFd};
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering::Relaxed};

type Handler = extern "C" fn(c_int);

static PIPE: AtomicI32 = AtomicI32::new(-1);
static NODE_PID: AtomicU32 = AtomicU32::new(0);

/// Sets a signal's handler if one is given, and returns the one that it had.
fn swap_handler(signal: c_int, handler: Option<sighandler_t>) -> sighandler_t {
    // SAFETY: all zeros is a valid `sigaction`, and a handler is either special or a `Handler`.
    unsafe {
        let (mut new, mut old): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        new.sa_sigaction = handler.unwrap_or(SIG_DFL);
        // Without deferral, `die_of` works from inside a handler.
        new.sa_flags = libc::SA_RESTART | libc::SA_ONSTACK | libc::SA_NODEFER;
        libc::sigaction(signal, handler.map_or(std::ptr::null(), |_| &raw const new), &mut old);
        old.sa_sigaction
    }
}

pub fn handle(signal: c_int, handler: Handler) {
    swap_handler(signal, Some(handler as sighandler_t));
}

/// Leaves a signal alone if the program handles or ignores it.
pub fn handle_unless_taken(signal: c_int, handler: Handler) {
    if swap_handler(signal, None) == SIG_DFL {
        handle(signal, handler);
    }
}

/// False in a forked child, which has the handlers but none of the threads.
pub fn is_node_process() -> bool {
    std::process::id() == NODE_PID.load(Relaxed)
}

extern "C" fn note(signal: c_int) {
    if !is_node_process() {
        die_of(signal);
    }
    // SAFETY: the call is safe in a signal handler, and `errno` is put back.
    unsafe {
        let errno = *libc::__errno_location();
        libc::write(PIPE.load(Relaxed), [signal as u8].as_ptr().cast(), 1);
        *libc::__errno_location() = errno;
    }
}

/// Returns the pipe.
pub fn catch() -> io::Result<OwnedFd> {
    let (reader, writer) = pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK)?;
    PIPE.store(writer.into_raw_fd(), Relaxed);
    NODE_PID.store(std::process::id(), Relaxed);
    swap_handler(SIGPIPE, Some(SIG_IGN));
    handle(SIGHUP, note);
    handle_unless_taken(SIGTERM, note);
    handle_unless_taken(SIGINT, note);
    Ok(reader)
}

/// Gives SIGTERM and SIGINT back, for a program that goes on after the node has ended.
pub fn release() {
    for signal in [SIGTERM, SIGINT] {
        if swap_handler(signal, None) == note as Handler as sighandler_t {
            swap_handler(signal, Some(SIG_DFL));
        }
    }
}

/// Ends the process as the signal would have.
pub fn die_of(signal: c_int) -> ! {
    swap_handler(signal, Some(SIG_DFL));
    // SAFETY: it only ends the process.
    unsafe { libc::raise(signal) };
    // PID 1 is immune to a signal's default action, so it exits as a shell would report it.
    exit_at_once(128 + signal)
}

/// Runs no exit handlers, since other threads are still at work.
pub fn exit_at_once(status: c_int) -> ! {
    // SAFETY: it only ends the process.
    unsafe { libc::_exit(status) }
}
