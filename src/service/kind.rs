//! Kinds of service, such as `gate` or `snlua agent`: what may be shown of a launch line.
//!
//! A kind is the module, and for a script host the script. The other arguments can hold secrets.

use crate::base::text::{join, split_at_any};
use parking_lot::RwLock;
use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;

/// More kinds than this, and longer names, would let a node flood its metrics. Guessed: a large
/// game has a hundred.
const MOST_KINDS: usize = 500;
const LONGEST_NAME: usize = 100;

pub struct Kind {
    /// Printable ASCII, or UTF-8 if the launch line was; other bytes are written as `\xNN`.
    pub name: &'static str,
    /// What its services had done when each was last harvested.
    pub messages: AtomicU64,
    pub cpu: AtomicU64,
}

static KINDS: RwLock<BTreeMap<Vec<u8>, &'static Kind>> = RwLock::new(BTreeMap::new());
static OTHER: Kind = Kind::new("(other)");

impl Kind {
    const fn new(name: &'static str) -> Self {
        Self { name, messages: AtomicU64::new(0), cpu: AtomicU64::new(0) }
    }

    pub fn of(module: &[u8], argument: &[u8]) -> &'static Self {
        let with_script;
        let name = match module {
            b"snlua" => {
                with_script =
                    join!(module, " ", split_at_any(argument.trim_ascii_start(), b" \t\n\x0b\x0c\r").0);
                &with_script
            }
            _ => module,
        };
        let name = &name[..name.len().min(LONGEST_NAME)];
        if let Some(kind) = KINDS.read().get(name) {
            return kind;
        }
        let mut kinds = KINDS.write();
        if kinds.len() >= MOST_KINDS {
            return &OTHER;
        }
        kinds.entry(name.into()).or_insert_with(|| Box::leak(Box::new(Self::new(printable(name).leak()))))
    }

    pub fn all() -> Vec<&'static Self> {
        let kinds = KINDS.read();
        kinds.values().copied().chain((kinds.len() >= MOST_KINDS).then_some(&OTHER)).collect()
    }
}

/// Different names stay different, because the backslash is escaped too.
fn printable(name: &[u8]) -> String {
    let mut text = String::new();
    for chunk in name.utf8_chunks() {
        for letter in chunk.valid().chars() {
            match letter.is_control() || letter == '\\' {
                true => text.extend(letter.escape_default()),
                false => text.push(letter),
            }
        }
        text += &chunk.invalid().escape_ascii().to_string();
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_module_and_the_script_are_shown() {
        assert_eq!(Kind::of(b"snlua", b" agent\tpassword").name, "snlua agent");
        assert_eq!(Kind::of(b"mysql", b"root:password").name, "mysql");
        assert_eq!(Kind::of(b"snlua", b"\xb5\xc7\x1b[2J\\").name, r"snlua \xb5\xc7\u{1b}[2J\\");
        assert_eq!(Kind::of(b"snlua", "登录".as_bytes()).name, "snlua 登录");
    }
}
