//! What a crash report says. The heap may be corrupt, so it allocates nothing.

use super::output::Output;
use super::{attempt, symbols};
use crate::memory::exhaustion;
use crate::service::lifecycle::Entered;
use crate::service::message::PTYPE_TEXT;
use crate::service::worker_status::WorkerStatus;
use crate::service::{Context, dispatch, loan, log};

const FRAMES: usize = 64;

pub struct Crash {
    pub signal: &'static str,
    pub cause: Cause,
    /// Where the thread was.
    pub instruction: usize,
    /// What the kernel has saved for the handler, and puts back after it.
    pub context: *mut libc::ucontext_t,
}

#[derive(Clone, Copy)]
pub enum Cause {
    Fault { address: usize },
    Sent { pid: libc::pid_t },
}

/// # Safety
/// This thread is the reporter, inside the handler that got `crash.context`.
pub unsafe fn write(output: &mut Output, crash: &Crash) {
    attempt(output, |output| {
        output.text(format_args!("crash: {}, ", crash.signal));
        match (crash.cause, exhaustion::failed_size()) {
            (Cause::Fault { address }, _) => output.text(format_args!("at address {address:#x}\n")),
            (_, Some(size)) => output.text(format_args!("out of memory for {size} bytes\n")),
            (Cause::Sent { pid }, None) => output.text(format_args!("sent by process {pid}\n")),
        }
    });
    // Stopped early, so that its lines are neither written twice nor mixed into the report.
    let mut logger = None;
    attempt(output, |_| logger = log::logger().and_then(loan::freeze));
    attempt(output, |output| write_activity(output, crash));
    // SAFETY: as the caller promises.
    unsafe { write_backtrace(output, crash) };
    if let Some(logger) = logger {
        attempt(output, |output| write_queued_lines(output, logger));
    }
}

fn write_service(output: &mut Output, service: &Context) {
    output.text(format_args!(":{:08x} (", service.handle()));
    service.try_launch_line(|line| line.into_iter().for_each(|part| output.bytes(part)));
    output.bytes(b")");
}

fn write_activity(output: &mut Output, crash: &Crash) {
    output.text(format_args!("crash: {} ", crash.signal));
    match dispatch::current_status().and_then(WorkerStatus::activity) {
        None => output.bytes(b"outside any callback\n"),
        Some(activity) => {
            output.bytes(b"in ");
            write_service(output, activity.context);
            let (source, ptype, session) = (activity.source, activity.ptype, activity.session);
            output
                .text(format_args!(", in a message from :{source:08x} (type {ptype}, session {session})\n"));
        }
    }
    if let Some(service) = Entered::get() {
        output.bytes(b"crash: inside the _init or _release of ");
        write_service(output, service);
        output.bytes(b"\n");
    }
}

/// # Safety
/// As [`write`].
unsafe fn write_backtrace(output: &mut Output, crash: &Crash) {
    let (mut frames, mut innermost) = ([0usize; FRAMES], crash.instruction);
    // SAFETY: the context lasts while the handler runs, and only this thread uses it. `backtrace` fills
    // at most the array. On a corrupt stack either call faults, which ends the step.
    unsafe {
        let registers = &raw mut (*crash.context).uc_mcontext;
        let saved = registers.read();
        attempt(output, |_| {
            if matches!(crash.cause, Cause::Fault { address } if address == crash.instruction) {
                innermost = undo_call(&mut *registers);
            }
            libc::backtrace(frames.as_mut_ptr().cast(), FRAMES as _);
        });
        registers.write(saved);
    }
    // The first frames are this handler's.
    let callers = frames.into_iter().skip_while(|&frame| frame != innermost).skip(1);
    // SAFETY: this is a step.
    attempt(output, |output| unsafe {
        output.bytes(b"crash: backtrace:\n");
        symbols::write_frame(output, crash.instruction, crash.instruction);
        if innermost != crash.instruction {
            symbols::write_frame(output, innermost + 1, innermost);
        }
        callers
            .take_while(|&frame| frame != 0)
            .for_each(|frame| symbols::write_frame(output, frame, frame - 1));
    });
}

/// The unwinder cannot start from where there is no code, so this moves it back into the call that
/// went there. Returns that address. It faults if the stack pointer is bad.
unsafe fn undo_call(registers: &mut libc::mcontext_t) -> usize {
    cfg_select! {
        target_arch = "x86_64" => {
            let top = registers.gregs[libc::REG_RSP as usize] as *const i64;
            // SAFETY: a call leaves its return address on top of the stack.
            let inside = unsafe { top.read_unaligned() }.wrapping_sub(1);
            registers.gregs[libc::REG_RSP as usize] = top.wrapping_add(1) as i64;
            registers.gregs[libc::REG_RIP as usize] = inside;
            inside as usize
        }
        _ => {
            const LINK_REGISTER: usize = 30;
            registers.pc = registers.regs[LINK_REGISTER].wrapping_sub(1);
            registers.pc as usize
        }
    }
}

fn write_queued_lines(output: &mut Output, logger: &Context) {
    output.bytes(b"crash: log lines still queued:\n");
    loan::peek(logger, |line| {
        if line.ptype == PTYPE_TEXT {
            output.text(format_args!("[:{:08x}] ", line.source));
            output.bytes(line.payload().bytes());
            output.bytes(b"\n");
        }
    });
}
