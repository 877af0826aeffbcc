//! `skynet_command`: the text commands that a service gives the core.

use crate::base::clock::{self, MILLISECOND, SECOND};
use crate::base::dialect::{self, SKYNET_DIALECT_NEW_RETURNS_HANDLE};
use crate::base::text::{decimal, join, leading_integer, split_at_any};
use crate::service::lifecycle::{self, EXIT_OBSERVER};
use crate::service::registry::{self, Held};
use crate::service::send::Address;
use crate::service::{Context, dispatch, env, log, message_log, names, stop};
use crate::timer;
use std::ffi::{CStr, CString, c_char};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// In seconds. A longer trace of a busy node would fill a disk.
const LONGEST_TRACE: f64 = 3600.0;

/// Read from the config once, so that a service cannot grant it to itself.
pub static FAST_FORWARD: AtomicBool = AtomicBool::new(false);

/// A C string that lasts at least until the service's next command.
type Answer = Option<*const c_char>;

#[inline(always)]
pub fn execute(context: &'static Context, command: &[u8], parameter: Option<&CStr>) -> Answer {
    match (command, parameter) {
        // By far the most frequent.
        (b"TIMEOUT", Some(delay)) => timeout(context, delay),
        _ => execute_any(context, command, parameter),
    }
}

#[inline(never)]
fn execute_any(context: &'static Context, command: &[u8], parameter: Option<&CStr>) -> Answer {
    let me = context.handle();
    let text = parameter.unwrap_or_default().to_bytes();
    let with_parameter: fn(&Context, &CStr) -> Answer = match command {
        b"TIMEOUT" => timeout,
        b"QUERY" => query,
        b"NAME" => name,
        b"KILL" => kill,
        b"LAUNCH" => launch,
        b"GETENV" => |_, key| env::get(key.to_bytes()).map(CStr::as_ptr),
        b"SETENV" => set_env,
        b"STAT" => stat,
        b"LOGON" => |context, address| act_on(context, address, message_log::open),
        b"LOGOFF" => |context, address| act_on(context, address, message_log::close),
        b"SIGNAL" => signal,
        b"FASTFORWARD" => fast_forward,
        b"TRACE" => trace,
        b"ONSTOP" => return on_stop(context, text),
        b"REG" => return register(context, text),
        b"MONITOR" => return exit_observer(context, text),
        b"STARTTIME" => return number(context, clock::start_time()),
        // These two are v1.0's forms of STAT.
        b"MQLEN" => return stat(context, c"mqlen"),
        b"ENDLESS" => return context.take_endless().then(|| context.set_result(b"1")),
        b"EXIT" => {
            log::milestone(me, [b"KILL self"]);
            lifecycle::exit(me);
            return None;
        }
        b"ABORT" => {
            super::ending::abort(me);
            return None;
        }
        b"" => {
            log::line(me, "error: The command is empty");
            return None;
        }
        _ => return None,
    };
    let parameter = parameter.filter(|text| !text.is_empty() || !matches!(command, b"NAME" | b"SETENV"));
    if parameter.is_none() {
        log::line(me, join!("error: The command ", command, " needs a parameter"));
    }
    with_parameter(context, parameter?)
}

#[inline(always)]
fn number(context: &Context, value: impl itoa::Integer) -> Answer {
    Some(context.set_result(itoa::Buffer::new().format(value).as_bytes()))
}

fn address_of(context: &Context, handle: u32) -> *const c_char {
    context.format_result(format_args!(":{handle:x}"))
}

fn resolve(context: &Context, address: &[u8]) -> Option<u32> {
    Address::parse(address).resolve(context.handle(), ["error: Can't convert ", " to handle"])
}

fn find(context: &Context, address: &[u8]) -> Option<Held> {
    registry::grab(resolve(context, address)?)
}

fn act_on(context: &Context, address: &CStr, action: fn(u32, &Context)) -> Answer {
    action(context.handle(), &*find(context, address.to_bytes())?);
    None
}

#[inline(always)]
fn timeout(context: &Context, delay: &CStr) -> Answer {
    let (handle, session) = (context.handle(), context.new_session());
    match delay.to_bytes().trim_ascii_end().strip_suffix(b"ms").and_then(decimal) {
        Some(milliseconds) => {
            timer::after(handle, session, (milliseconds * MILLISECOND as f64).ceil() as u64)
        }
        None => drop(timer::after_ticks(handle, session, leading_integer(delay.to_bytes(), 10).0)),
    }
    number(context, session)
}

/// Answers with the new `skynet_now`.
fn fast_forward(context: &Context, span: &CStr) -> Answer {
    let cause = match decimal(span.to_bytes()) {
        _ if !FAST_FORWARD.load(Relaxed) => "the config does not set fastforward = true".into(),
        Some(centiseconds @ 0.0..) if timer::fast_forward(centiseconds as u64) => {
            return number(context, clock::now());
        }
        Some(0.0..) => format!("the clock can move at most {} years in all", timer::MOST_SKIPPED_YEARS),
        _ => "it takes a number of centiseconds, 0 or more".into(),
    };
    log::line(context.handle(), join!("error: FASTFORWARD ", span.to_bytes(), " is refused: ", cause));
    None
}

/// A service whose phase cannot be read is still told.
fn on_stop(context: &'static Context, phase: &[u8]) -> Answer {
    let number = if phase.trim_ascii().is_empty() { Some(0.0) } else { decimal(phase) };
    let whole = number.filter(|&number| f64::from(number as i32) == number);
    if whole.is_none() {
        log::line(context.handle(), join!("error: ONSTOP ", phase, ": a phase is a whole number; using 0"));
    }
    stop::register(context, whole.unwrap_or(0.0) as i32);
    None
}

/// Answers "1" if the trace has begun.
fn trace(context: &Context, parameter: &CStr) -> Answer {
    let (seconds, file) = split_at_any(parameter.to_bytes().trim_ascii(), b" \t");
    let begun = match (decimal(seconds), file) {
        (Some(seconds @ f64::MIN_POSITIVE..=LONGEST_TRACE), Some(file)) => {
            super::trace::begin(context.handle(), Duration::from_secs_f64(seconds), file.trim_ascii_start())
        }
        _ => Err(format!("it takes a number of seconds up to {LONGEST_TRACE}, and a file").into()),
    };
    begun.map_err(|cause| log::line(context.handle(), join!("error: TRACE is refused: ", cause))).ok()?;
    number(context, 1)
}

fn register(context: &Context, name: &[u8]) -> Answer {
    match name {
        [] => Some(address_of(context, context.handle())),
        [b'.', name @ ..] => names::register(context.handle(), name),
        _ => {
            log::line(context.handle(), join!("error: Can't register global name ", name, " in C"));
            None
        }
    }
}

fn query(context: &Context, name: &CStr) -> Answer {
    Some(address_of(context, names::find(name.to_bytes().strip_prefix(b".")?)?))
}

fn name(context: &Context, parameter: &CStr) -> Answer {
    let mut words = parameter.to_bytes().split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    match (words.next()?, Address::parse(words.next()?)) {
        ([b'.', name @ ..], Address::Handle(handle @ 1..)) => return names::register(handle, name),
        (name, Address::Handle(1..)) => {
            log::line(context.handle(), join!("error: Can't set global name ", name, " in C"))
        }
        _ => {}
    }
    None
}

fn kill(context: &Context, address: &CStr) -> Answer {
    let handle = resolve(context, address.to_bytes())?;
    log::line(context.handle(), format!("KILL :{handle:x}"));
    lifecycle::exit(handle);
    None
}

fn launch(context: &Context, line: &CStr) -> Answer {
    let (module, rest) = split_at_any(line.to_bytes(), b" \t\r\n");
    let argument = rest.and_then(|rest| CString::new(split_at_any(rest, b"\r\n").0).ok());
    let launched = lifecycle::launch(module, argument.as_deref())?;
    let reported = launched.context.is_some() || dialect::has(SKYNET_DIALECT_NEW_RETURNS_HANDLE);
    let mut address = [b':'; 9];
    hex::encode_to_slice(launched.handle.to_be_bytes(), &mut address[1..]).ok()?;
    address.make_ascii_uppercase();
    reported.then(|| context.set_result(&address))
}

fn set_env(context: &Context, parameter: &CStr) -> Answer {
    let space = parameter.to_bytes().iter().position(|&byte| byte == b' ')?;
    env::set(context.handle(), &parameter.to_bytes()[..space], &parameter[space + 1..]);
    None
}

fn exit_observer(context: &Context, address: &[u8]) -> Answer {
    if address.is_empty() {
        let observer = EXIT_OBSERVER.load(Relaxed);
        return (observer != 0).then(|| address_of(context, observer));
    }
    EXIT_OBSERVER.store(resolve(context, address).unwrap_or(0), Relaxed);
    None
}

fn stat(context: &Context, figure: &CStr) -> Answer {
    let seconds = |nanoseconds: u64| {
        Some(context.format_result(format_args!("{:.6}", nanoseconds as f64 / SECOND as f64)))
    };
    match (figure.to_bytes(), dispatch::is_profiling()) {
        (b"mqlen", _) => number(context, context.waiting_messages()),
        (b"message", _) => number(context, context.dispatched_messages()),
        (b"endless", _) => number(context, u8::from(context.take_endless())),
        (b"cpu", true) => seconds(context.cpu_nanoseconds()),
        (b"cpu", false) => seconds(0),
        (b"time", true) => seconds(dispatch::callback_cpu()),
        (b"time", false) => number(context, 0),
        _ => Some(context.set_result(b"")),
    }
}

fn signal(context: &Context, parameter: &CStr) -> Answer {
    let (address, signal) = split_at_any(parameter.to_bytes(), b" ");
    let target = find(context, address)?;
    target.instance()?.signal(leading_integer(signal.unwrap_or_default(), 0).0 as i32);
    None
}
