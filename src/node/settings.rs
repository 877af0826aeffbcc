//! The config keys that the core reads, with their defaults and ranges.

use crate::base::text::{decimal, join};
use crate::net::requests::Limits;
use crate::service::env;
use std::ffi::CStr;
use std::ops::RangeInclusive;
use std::time::Duration;

// Skynet's own ranges and defaults.
pub const THREADS: RangeInclusive<u64> = 1..=1024;
pub const HARBORS: RangeInclusive<u64> = 0..=255;
pub const MODULE_PATH: &CStr = c"./cservice/?.so";
pub const BOOTSTRAP: &CStr = c"snlua bootstrap";
pub const LOG_SERVICE: &CStr = c"logger";

const MEBIBYTE: usize = 1 << 20;
/// In MiB. Stock Lua pauses a reader at 128 KiB, and warns about a writer from 1 MiB.
const SOCKET_LIMIT: u64 = 256;
const SOCKET_LIMITS: RangeInclusive<u64> = 1..=1 << 20;
/// In seconds: what Kubernetes allows a container.
const STOP_TIMEOUT: f64 = 30.0;
/// In seconds: the least that skynet's endless-loop warning takes.
const STALL_THRESHOLD: f64 = 5.0;
const SECONDS: RangeInclusive<f64> = 0.01..=86_400.0;

/// A failure names the key, its value and what was expected.
pub type Checked<T> = Result<T, Vec<u8>>;

/// What skynet itself has: C's `struct skynet_config`.
pub struct Basics<'a> {
    pub threads: usize,
    pub harbor: u8,
    pub profile: bool,
    pub pidfile: Option<&'a CStr>,
    pub module_path: &'a CStr,
    pub bootstrap: &'a CStr,
    pub log_service: &'a CStr,
    pub log_argument: Option<&'a CStr>,
}

/// What libskynet adds. These always come from the env table.
#[derive(Clone, Copy)]
pub struct Extras {
    pub sockets: Limits,
    /// `None` follows the machine.
    pub processors: Option<u32>,
    pub stop_timeout: Duration,
    pub stall_threshold: Duration,
    pub fast_forward: bool,
    pub metrics: Option<&'static CStr>,
}

impl Basics<'_> {
    /// Only the stock logger's argument is known to be a file.
    pub fn log_file(&self) -> Option<&CStr> {
        self.log_argument.filter(|_| self.log_service == LOG_SERVICE)
    }
}

impl Basics<'static> {
    /// Writes the defaults back, because skynet's services read them.
    pub fn from_env() -> Checked<Self> {
        let text = |key: &str, default| env::get_or_set(key.as_bytes(), default).0;
        Ok(Self {
            threads: whole_number("thread", text("thread", c"8"), THREADS)? as usize,
            harbor: whole_number("harbor", text("harbor", c"1"), HARBORS)? as u8,
            profile: text("profile", c"true") == c"true",
            pidfile: env::get("daemon"),
            module_path: text("cpath", MODULE_PATH),
            bootstrap: text("bootstrap", BOOTSTRAP),
            log_service: text("logservice", LOG_SERVICE),
            log_argument: env::get("logger"),
        })
    }
}

impl Extras {
    pub fn from_env() -> Checked<Self> {
        let socket_limit = |key| {
            let limit = env::get(key).map_or(Ok(SOCKET_LIMIT), |text| whole_number(key, text, SOCKET_LIMITS));
            limit.map(|limit| limit as usize * MEBIBYTE)
        };
        let processors = env::get("processors").map(|text| whole_number("processors", text, THREADS));
        Ok(Self {
            processors: processors.transpose()?.map(|count| count as u32),
            sockets: Limits {
                unread: socket_limit("socket_receive_limit")?,
                unsent: socket_limit("socket_send_limit")?,
            },
            stop_timeout: seconds("stop_timeout", STOP_TIMEOUT)?,
            stall_threshold: seconds("stall_threshold", STALL_THRESHOLD)?,
            fast_forward: env::get("fastforward") == Some(c"true"),
            metrics: env::get("metrics").filter(|address| ![c"", c"false"].contains(address)),
        })
    }
}

fn seconds(key: &str, default: f64) -> Checked<Duration> {
    let read = |text: &CStr| {
        let seconds = decimal(text.to_bytes()).filter(|seconds| SECONDS.contains(seconds));
        seconds.ok_or_else(|| invalid(key, text.to_bytes(), &SECONDS))
    };
    env::get(key).map_or(Ok(default), read).map(Duration::from_secs_f64)
}

/// Lua writes the result of a division as `4.0`, so a fraction is cut off, as skynet does.
fn whole_number(key: &str, text: &CStr, range: RangeInclusive<u64>) -> Checked<u64> {
    let number = decimal(text.to_bytes()).filter(|number| *number >= 0.0);
    number
        .map(|number| number as u64)
        .filter(|number| range.contains(number))
        .ok_or_else(|| invalid(key, text.to_bytes(), &range))
}

pub fn in_range(key: &str, value: i32, range: RangeInclusive<u64>) -> Checked<u64> {
    u64::try_from(value)
        .ok()
        .filter(|value| range.contains(value))
        .ok_or_else(|| invalid(key, value.to_string().as_bytes(), &range))
}

fn invalid(key: &str, value: &[u8], range: &RangeInclusive<impl std::fmt::Display>) -> Vec<u8> {
    join!("Invalid ", key, " ", value, format!(" , should be in [{},{}]", range.start(), range.end()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_as_people_write_them() {
        for text in [c"4", c" 4 ", c"4.0", c"4.5", c"04"] {
            assert_eq!(whole_number("thread", text, THREADS), Ok(4));
        }
        for text in [c"0", c"-1", c"1025", c"", c"four", c"4x", c"nan", c"inf"] {
            let expected = join!("Invalid thread ", text.to_bytes(), " , should be in [1,1024]");
            assert_eq!(whole_number("thread", text, THREADS), Err(expected));
        }
    }
}
