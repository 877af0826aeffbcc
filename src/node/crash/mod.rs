//! The handler of fatal signals. It writes a report and returns, so that the process dies of the
//! fault itself, and a core file opens at the faulting frame.
//!
//! Protocol: the first thread to crash becomes the reporter; any other that crashes sleeps. The
//! report is made in steps, because a lock may be held by the code that crashed, and what a step
//! reads may be corrupt. A second fault, or an alarm, makes the reporter jump out of its step.

mod files;
mod output;
mod report;
mod symbols;

use super::{deadline, signals};
use crate::base::clock::SECOND;
use libc::{SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP, c_int, c_void, siginfo_t};
use output::Output;
use report::{Cause, Crash};
use rustix::fs::OFlags;
use std::ffi::CString;
use std::os::fd::AsFd;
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
/// Room for two of the kernel's frames with the widest vector registers, the unwinder and our buffers.
const ALTERNATE_STACK: usize = 128 << 10;
/// In seconds. Enough to write a million queued lines.
const STEP_TIME: u32 = 2;
/// For a report whose steps all hang, or cannot even be interrupted.
const REPORT_TIME: u64 = 6 * STEP_TIME as u64 * SECOND;

static LOG_FILE: OnceLock<CString> = OnceLock::new();
/// A thread's id, or 0.
static REPORTER: AtomicI32 = AtomicI32::new(0);

unsafe extern "C" {
    fn skynet_crash_attempt(step: unsafe extern "C" fn(*mut c_void), argument: *mut c_void);
    fn skynet_crash_abandon();
}

/// A signal that the program handles itself is left alone.
pub fn install(log_file: Option<CString>) {
    log_file.map(|path| LOG_FILE.set(path));
    files::keep_spare_descriptors();
    // SAFETY: the call fills at most one entry. The first one loads the unwinder, which allocates.
    unsafe { libc::backtrace([null_mut()].as_mut_ptr(), 1) };
    for (signal, _) in FATAL {
        // SAFETY: the protocol at the top of the file copes with whatever it interrupts.
        unsafe { signals::handle_unless_taken(signal, on_fatal_signal) };
    }
}

/// Runs `work` with a second stack, on which an overflow of the first can be reported.
pub fn with_alternate_stack<R>(work: impl FnOnce() -> R) -> R {
    struct Restore(libc::stack_t);
    impl Drop for Restore {
        fn drop(&mut self) {
            // SAFETY: this is what the thread had before.
            unsafe { libc::sigaltstack(&self.0, null_mut()) };
        }
    }
    let mut stack = Vec::<u8>::with_capacity(ALTERNATE_STACK);
    let ours = libc::stack_t { ss_sp: stack.as_mut_ptr().cast(), ss_flags: 0, ss_size: ALTERNATE_STACK };
    let mut previous = Restore(libc::stack_t { ss_sp: null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 });
    // SAFETY: the memory outlives its use, since the previous stack is put back before it is freed.
    unsafe { libc::sigaltstack(&ours, &mut previous.0) };
    work()
}

/// Runs one step, unless it faults or hangs, and sends what it wrote.
fn attempt(output: &mut Output, step: impl FnOnce(&mut Output)) {
    fn run(mut step: &mut dyn FnMut()) {
        unsafe extern "C" fn call(step: *mut c_void) {
            // SAFETY: this is the address of `step` below.
            unsafe { (*step.cast::<&mut dyn FnMut()>())() }
        }
        // SAFETY: a jump out of the step skips its destructors. At worst a lock or a file is never
        // given back, in a process that is about to die.
        unsafe {
            libc::alarm(STEP_TIME);
            skynet_crash_attempt(call, (&raw mut step).cast());
            libc::alarm(0);
        }
    }
    let mut step = Some(step);
    run(&mut || step.take().into_iter().for_each(|step| step(output)));
    run(&mut || output.send());
}

fn own_id() -> c_int {
    rustix::thread::gettid().as_raw_nonzero().get()
}

/// The kernel gives an alarm to any thread.
unsafe extern "C" fn on_alarm(_: c_int, _: *mut siginfo_t, _: *mut c_void) {
    // SAFETY: only the reporter leaves its step, and the other call only sends a signal.
    unsafe {
        match REPORTER.load(SeqCst) {
            reporter if reporter == own_id() => skynet_crash_abandon(),
            reporter => _ = libc::syscall(libc::SYS_tgkill, libc::getpid(), reporter, SIGALRM),
        }
    }
}

unsafe extern "C" fn on_fatal_signal(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes both, and the code says which of the details are there.
    let (cause, instruction) = unsafe {
        let (info, registers) = (&*info, &(*context.cast::<libc::ucontext_t>()).uc_mcontext);
        let cause = match info.si_code {
            1.. => Cause::Fault { address: info.si_addr().addr() },
            _ => Cause::Sent { pid: info.si_pid() },
        };
        let instruction = cfg_select! {
            target_arch = "x86_64" => registers.gregs[libc::REG_RIP as usize],
            _ => registers.pc,
        };
        (cause, instruction as usize)
    };
    if signals::is_node_process() {
        become_reporter();
        deadline::set(REPORT_TIME, -signal);
        // SAFETY: it only passes the alarm to the reporter, or ends the reporter's step.
        unsafe { signals::handle(SIGALRM, on_alarm) };
        let name = FATAL.iter().find(|fatal| fatal.0 == signal).map_or("", |fatal| fatal.1);
        let log_file = LOG_FILE.get().and_then(|path| files::open(path, OFlags::WRONLY | OFlags::APPEND));
        let crash = Crash { signal: name, cause, instruction, context: context.cast() };
        // SAFETY: this thread is the reporter, and the context is the kernel's.
        unsafe { report::write(&mut Output::new(log_file.as_ref().map(AsFd::as_fd)), &crash) };
        // PID 1 survives a signal that is no fault.
        deadline::set(0, -signal);
    }
    // As PID 1, `abort` goes on to a fault of its own.
    FATAL.iter().for_each(|fatal| signals::restore_default(fatal.0, on_fatal_signal));
    // These come again when the instruction does. The others are raised for after our return.
    if !matches!((signal, cause), (SIGSEGV | SIGBUS | SIGILL | SIGFPE, Cause::Fault { .. })) {
        signals::raise_after_handler(signal);
    }
}

fn become_reporter() {
    while let Err(reporter) = REPORTER.compare_exchange(0, own_id(), SeqCst, SeqCst) {
        if reporter == own_id() {
            // SAFETY: this thread is the reporter.
            unsafe { skynet_crash_abandon() };
        }
        std::thread::sleep(std::time::Duration::from_secs(1));
    }
}
