//! Setting signal handlers, and ending the process as a signal would.

use libc::{SIG_DFL, SIG_IGN, c_int, c_void, sighandler_t, siginfo_t};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

type Handler = unsafe extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

static NODE_PID: AtomicU32 = AtomicU32::new(0);

/// Sets a signal's handler if one is given, and returns the one that it had.
///
/// # Safety
/// A handler is `SIG_DFL`, `SIG_IGN` or one that [`handle`] accepts.
unsafe fn swap_handler(signal: c_int, handler: Option<sighandler_t>) -> sighandler_t {
    // SAFETY: all zeros is a valid `sigaction`, and the caller vouches for the handler.
    unsafe {
        let (mut new, mut old): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        new.sa_sigaction = handler.unwrap_or(SIG_DFL);
        // Without deferral, a handler can meet its own signal again, or die of it.
        new.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK | libc::SA_NODEFER;
        libc::sigaction(signal, handler.map_or(std::ptr::null(), |_| &raw const new), &mut old);
        old.sa_sigaction
    }
}

fn handler_of(signal: c_int) -> sighandler_t {
    // SAFETY: nothing is set.
    unsafe { swap_handler(signal, None) }
}

/// # Safety
/// `handler` takes the kernel's arguments, and may interrupt any code on any thread.
pub unsafe fn handle(signal: c_int, handler: Handler) {
    // SAFETY: as the caller promises.
    unsafe { swap_handler(signal, Some(handler as sighandler_t)) };
}

/// Leaves a signal alone if the program handles or ignores it.
///
/// # Safety
/// As [`handle`].
pub unsafe fn handle_unless_taken(signal: c_int, handler: Handler) {
    if handler_of(signal) == SIG_DFL {
        // SAFETY: as the caller promises.
        unsafe { handle(signal, handler) };
    }
}

pub fn ignore(signal: c_int) {
    // SAFETY: that runs none of our code.
    unsafe { swap_handler(signal, Some(SIG_IGN)) };
}

/// Does nothing unless the signal has this handler.
pub fn restore_default(signal: c_int, handler: Handler) {
    if handler_of(signal) == handler as sighandler_t {
        // SAFETY: the default runs none of our code.
        unsafe { swap_handler(signal, Some(SIG_DFL)) };
    }
}

/// The signal arrives when the running handler returns, in the code that it interrupted.
pub fn raise_after_handler(signal: c_int) {
    // SAFETY: all zeros is an empty set. The return from the handler puts the mask back.
    unsafe {
        let mut blocked = std::mem::zeroed();
        libc::sigaddset(&mut blocked, signal);
        libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, std::ptr::null_mut());
        libc::raise(signal);
    }
}

pub fn note_node_process() {
    NODE_PID.store(std::process::id(), Relaxed);
}

/// False in a forked child, which has the handlers but none of the threads.
pub fn is_node_process() -> bool {
    std::process::id() == NODE_PID.load(Relaxed)
}

/// A negative status is a signal to die of. Runs no exit handlers, since other threads are at work.
pub fn end_process(status: c_int) -> ! {
    // SAFETY: both calls only end the process.
    unsafe {
        if status < 0 {
            swap_handler(-status, Some(SIG_DFL));
            libc::raise(-status);
        }
        // PID 1 is immune to a signal's default action, so it exits as a shell would report it.
        libc::_exit(if status < 0 { 128 - status } else { status })
    }
}
