//! The report on a fatal signal: the running service and message, the log lines that are still
//! queued, and a backtrace. The process then dies of that signal.
//!
//! The heap may be corrupt, so the report allocates nothing. A lock may be held by the thread that
//! crashed, so an alarm ends a report that hangs.

use super::signals;
use crate::service::lifecycle::Entered;
use crate::service::message::PTYPE_TEXT;
use crate::service::monitor::Monitor;
use crate::service::{dispatch, loan, log};
use libc::{SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP, c_int, c_void};
use std::ffi::CString;
use std::io::Write;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

const FATAL: [(c_int, &str); 7] = [
    (SIGSEGV, "SIGSEGV"),
    (SIGBUS, "SIGBUS"),
    (SIGILL, "SIGILL"),
    (SIGFPE, "SIGFPE"),
    (SIGABRT, "SIGABRT"),
    (SIGTRAP, "SIGTRAP"),
    (SIGSYS, "SIGSYS"),
];
/// Room for the kernel's frame with the widest vector registers, the unwinder and our buffers.
const ALTERNATE_STACK: usize = 128 << 10;
const FRAMES: usize = 64;
/// In seconds.
const PATIENCE: u32 = 5;

static LOG_FILE: OnceLock<CString> = OnceLock::new();
/// The signal that is being reported, or 0.
static SIGNAL: AtomicI32 = AtomicI32::new(0);

/// A signal that the program handles itself is left alone.
pub fn install(log_file: Option<CString>) {
    log_file.map(|path| LOG_FILE.set(path));
    // SAFETY: the call fills at most one entry. The first one loads the unwinder, which allocates.
    unsafe { libc::backtrace([null_mut()].as_mut_ptr(), 1) };
    for (signal, _) in FATAL {
        signals::handle_unless_taken(signal, report);
    }
}

/// Runs `work` with a second stack, on which an overflow of the first can be reported.
pub fn with_alternate_stack<R>(work: impl FnOnce() -> R) -> R {
    let mut stack = Vec::<u8>::with_capacity(ALTERNATE_STACK);
    let ours = libc::stack_t { ss_sp: stack.as_mut_ptr().cast(), ss_flags: 0, ss_size: ALTERNATE_STACK };
    let mut previous = libc::stack_t { ss_sp: null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
    // SAFETY: the memory outlives its use, since the previous stack is put back before it is freed.
    unsafe { libc::sigaltstack(&ours, &mut previous) };
    let result = work();
    // SAFETY: this is what the thread had before.
    unsafe { libc::sigaltstack(&previous, null_mut()) };
    result
}

/// Stderr, and the log file or -1.
struct Outputs([c_int; 2]);

impl Outputs {
    fn bytes(&self, bytes: &[u8]) {
        for fd in self.0 {
            // SAFETY: the bytes are readable, and a bad descriptor only fails.
            unsafe { libc::write(fd, bytes.as_ptr().cast(), bytes.len()) };
        }
    }

    fn text(&self, text: std::fmt::Arguments) {
        let mut buffer = std::io::Cursor::new([0; 256]);
        // Every text here is shorter than the buffer.
        let _ = buffer.write_fmt(text);
        self.bytes(&buffer.get_ref()[..buffer.position() as usize]);
    }
}

extern "C" fn report(signal: c_int) {
    extern "C" fn give_up(_: c_int) {
        signals::die_of(SIGNAL.load(SeqCst))
    }
    if !signals::is_node_process() {
        signals::die_of(signal);
    }
    // A second crash, here or on another thread, waits for the first report or its alarm.
    while SIGNAL.compare_exchange(0, signal, SeqCst, SeqCst).is_err() {
        std::thread::sleep(std::time::Duration::from_secs(1));
    }
    signals::handle(SIGALRM, give_up);
    // SAFETY: both calls are safe in a signal handler, and the path ends in NUL.
    let outputs = unsafe {
        libc::alarm(PATIENCE);
        let open =
            |path: &CString| libc::open(path.as_ptr(), libc::O_WRONLY | libc::O_APPEND | libc::O_NONBLOCK);
        Outputs([libc::STDERR_FILENO, LOG_FILE.get().map_or(-1, open)])
    };

    // Stopped first, so that its lines are neither written twice nor mixed into the report.
    let logger = log::logger().and_then(loan::freeze);
    let name = FATAL.iter().find(|fatal| fatal.0 == signal).map_or("", |fatal| fatal.1);
    outputs.text(format_args!("crash: {name}"));
    match dispatch::current_monitor().and_then(Monitor::activity) {
        None => outputs.bytes(b" outside any callback\n"),
        Some(activity) => {
            outputs.text(format_args!(" in :{:08x} (", activity.context.handle()));
            activity.context.with_launch_line(|line| line.into_iter().for_each(|part| outputs.bytes(part)));
            let (source, kind, session) = (activity.source, activity.kind, activity.session);
            outputs
                .text(format_args!("), in a message from :{source:08x} (type {kind}, session {session})\n"));
        }
    }
    if let Some(context) = Entered::get() {
        outputs.text(format_args!("crash: inside the _init or _release of :{:08x} (", context.handle()));
        context.with_launch_line(|line| line.into_iter().for_each(|part| outputs.bytes(part)));
        outputs.bytes(b")\n");
    }
    if let Some(logger) = logger {
        outputs.bytes(b"crash: log lines still queued:\n");
        loan::peek(logger, |line| {
            if line.kind == PTYPE_TEXT {
                outputs.text(format_args!("[:{:08x}] ", line.source));
                outputs.bytes(line.payload.bytes());
                outputs.bytes(b"\n");
            }
        });
    }
    // Last, because unwinding a corrupt stack can crash.
    outputs.bytes(b"crash: backtrace:\n");
    let mut frames = [null_mut::<c_void>(); FRAMES];
    // SAFETY: the first call fills at most the array, and the second reads what it filled.
    unsafe {
        let count = libc::backtrace(frames.as_mut_ptr(), FRAMES as c_int);
        outputs.0.into_iter().for_each(|fd| libc::backtrace_symbols_fd(frames.as_ptr(), count, fd));
    }
    signals::die_of(signal)
}
