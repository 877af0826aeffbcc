//! Feeds any bytes to the parsers, and checks what must always hold. `cargo test` draws seeded
//! inputs, and `make fuzz` draws them guided by coverage.

use super::{command, start};
use crate::base::text::{join, leading_integer, split_at_any};
use crate::net::address;
use crate::service::module::{self, Module};
use crate::service::send::Address;
use crate::service::{Context, lifecycle, registry};
use std::ffi::{CString, c_char, c_int, c_void};

/// All but ABORT, which would end the run. TRACE is refused after parsing, for lack of workers.
const COMMANDS: [&str; 20] = [
    "TIMEOUT",
    "REG",
    "QUERY",
    "NAME",
    "EXIT",
    "KILL",
    "LAUNCH",
    "GETENV",
    "SETENV",
    "STARTTIME",
    "MONITOR",
    "STAT",
    "LOGON",
    "LOGOFF",
    "SIGNAL",
    "MQLEN",
    "ENDLESS",
    "FASTFORWARD",
    "TRACE",
    "ONSTOP",
];

pub fn parsers(input: &[u8]) {
    let text = split_at_any(input, b"\0").0;
    if let Some((&choice, parameter)) = text.split_first() {
        run_command(COMMANDS[usize::from(choice) % COMMANDS.len()], parameter);
    }
    addresses(input, text);
    search_path(text);
    bootstrap_line(text);
}

#[allow(unsafe_code)]
fn run_command(name: &str, parameter: &[u8]) {
    extern "C" fn init(_: *mut c_void, _: *mut Context, _: *const c_char) -> c_int {
        0
    }
    // SAFETY: its one function does nothing.
    let inert = unsafe { Module::new(None, Some(init), None, None) };
    module::insert(b"m", inert);
    let launched = lifecycle::launch(b"m", None).expect("a launch");
    let service = registry::grab(launched.handle).expect("the service");
    let parameter = CString::new(parameter).expect("no NUL");

    let answer = command::execute(service.context(), name.as_bytes(), Some(&parameter));
    assert!(answer.is_some() || !["TIMEOUT", "STARTTIME", "STAT", "MQLEN"].contains(&name));
    assert!(answer.is_none() || !["EXIT", "KILL", "SETENV", "LOGON", "LOGOFF", "SIGNAL"].contains(&name));
    drop(service);
    lifecycle::retire_all();
    assert_eq!(registry::living(), 0);
}

#[allow(unsafe_code)]
fn addresses(input: &[u8], text: &[u8]) {
    let c_text = CString::new(text).expect("no NUL");
    for base in [0, 10, 16] {
        // SAFETY: the string ends in NUL, and no end pointer is asked for.
        let expected = unsafe { libc::strtol(c_text.as_ptr(), std::ptr::null_mut(), base as c_int) };
        // Both saturate, but C's range reaches one further down. glibc 2.38 adds a `0b` prefix.
        let binary = base == 0 && text.iter().any(|byte| byte.eq_ignore_ascii_case(&b'b'));
        assert!(binary || leading_integer(text, base).0 == expected.max(-i64::MAX));
    }
    match Address::parse(text) {
        Address::Handle(_) => assert!(text.starts_with(b":")),
        Address::Local(name) => assert_eq!(join!(".", name), text),
        Address::Global(name) => assert_eq!(name, text),
    }
    if let Some(unpacked) = address::unpack(input) {
        let mut packed = Vec::new();
        address::pack(unpacked, &mut packed);
        assert_eq!(packed, input);
    }
    if let Some(literal) = address::literal(&c_text, 80) {
        assert_eq!(
            address::name(literal).rsplit_once(':').map(|name| name.0.parse()),
            Some(Ok(literal.ip()))
        );
    }
}

fn search_path(text: &[u8]) {
    let marks = text.iter().filter(|&&byte| byte == b'?').count();
    let files: Vec<_> = module::candidates(text, b"\0").collect();
    assert!(files.len() <= marks && files.is_empty() == (marks == 0));
    for file in files {
        let (before, after) = split_at_any(&file, b"\0");
        let pattern = join!(before, "?", after.expect("the name"));
        assert!(text.split(|&byte| byte == b';').any(|given| given == pattern));
    }
}

fn bootstrap_line(text: &[u8]) {
    let (module, argument) = start::split_bootstrap(text);
    let words =
        |text: &[u8]| text.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect::<Vec<_>>();
    assert!(text.ends_with(argument) && !module.contains(&b' '));
    assert_eq!(words(&join!(module, argument)), words(text));
}

#[cfg(test)]
mod tests {
    use crate::base::seeded;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, ..seeded() })]

        #[test]
        fn parsers_take_any_bytes(input in prop::collection::vec(
            prop_oneof![3 => prop::sample::select(&b"0179afxm:.;?-+ \t\r\n\x0b\x01\x02"[..]), 1 => any::<u8>()],
            0..24,
        )) {
            super::parsers(&input);
        }
    }
}
