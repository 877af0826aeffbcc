//! What a crash report says. The heap may be corrupt, so it allocates nothing.

use super::output::Output;
use super::{attempt, symbols};
use crate::memory::exhaustion;
use crate::service::lifecycle::Entered;
use crate::service::message::PTYPE_TEXT;
use crate::service::monitor::Monitor;
use crate::service::{Context, dispatch, loan, log};

const FRAMES: usize = 64;

pub struct Crash {
    pub signal: &'static str,
    pub cause: Cause,
    /// Where the thread was.
    pub instruction: usize,
}

#[derive(Clone, Copy)]
pub enum Cause {
    Fault { address: usize },
    Sent { pid: libc::pid_t },
}

pub fn write(output: &mut Output, crash: &Crash) {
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
    write_backtrace(output, crash.instruction);
    if let Some(logger) = logger {
        attempt(output, |output| write_queued_lines(output, logger));
    }
}

fn write_service(output: &mut Output, service: &Context) {
    output.text(format_args!(":{:08x} (", service.handle()));
    service.with_launch_line(|line| line.into_iter().for_each(|part| output.bytes(part)));
    output.bytes(b")");
}

fn write_activity(output: &mut Output, crash: &Crash) {
    output.text(format_args!("crash: {} ", crash.signal));
    match dispatch::current_monitor().and_then(Monitor::activity) {
        None => output.bytes(b"outside any callback\n"),
        Some(activity) => {
            output.bytes(b"in ");
            write_service(output, activity.context);
            let (source, kind, session) = (activity.source, activity.kind, activity.session);
            output.text(format_args!(", in a message from :{source:08x} (type {kind}, session {session})\n"));
        }
    }
    if let Some(service) = Entered::get() {
        output.bytes(b"crash: inside the _init or _release of ");
        write_service(output, service);
        output.bytes(b"\n");
    }
}

fn write_backtrace(output: &mut Output, instruction: usize) {
    let mut frames = [0usize; FRAMES];
    // SAFETY: the call fills at most the array. On a corrupt stack it faults, with a part filled.
    attempt(output, |_| _ = unsafe { libc::backtrace(frames.as_mut_ptr().cast(), FRAMES as _) });
    // The first frames are this handler's.
    let callers = frames.into_iter().skip_while(|&frame| frame != instruction).skip(1);
    attempt(output, |output| {
        output.bytes(b"crash: backtrace:\n");
        symbols::write_frame(output, instruction, instruction);
        callers
            .take_while(|&frame| frame != 0)
            .for_each(|frame| symbols::write_frame(output, frame, frame - 1));
    });
}

fn write_queued_lines(output: &mut Output, logger: &Context) {
    output.bytes(b"crash: log lines still queued:\n");
    loan::peek(logger, |line| {
        if line.kind == PTYPE_TEXT {
            output.text(format_args!("[:{:08x}] ", line.source));
            output.bytes(line.payload.bytes());
            output.bytes(b"\n");
        }
    });
}
