//! Names, arguments and log lines are bytes in no known encoding. These work on bytes.

/// Joins anything that is `AsRef<[u8]>` into a `Vec<u8>`.
macro_rules! join {
    ($($part:expr),+ $(,)?) => { [$(AsRef::<[u8]>::as_ref(&$part)),+].concat() };
}
pub(crate) use join;

/// The bytes of a C struct, from the offset and bytes of each field. The rest is zero.
#[inline(always)]
pub fn laid_out<const SIZE: usize, const FIELDS: usize>(fields: [(usize, &[u8]); FIELDS]) -> [u8; SIZE] {
    let mut bytes = [0; SIZE];
    for (at, field) in fields {
        bytes[at..][..field.len()].copy_from_slice(field);
    }
    bytes
}

/// Writes one line to stderr, unless that is blocked. There is nowhere to report a failure.
pub fn complain(line: impl AsRef<[u8]>) {
    super::os::write_unless_blocked(rustix::stdio::stderr(), &join!(line, "\n"));
}

/// The text before the first of `separators`, and the text after it if there is one.
pub fn split_at_any<'a>(text: &'a [u8], separators: &[u8]) -> (&'a [u8], Option<&'a [u8]>) {
    match text.iter().position(|byte| separators.contains(byte)) {
        Some(at) => (&text[..at], Some(&text[at + 1..])),
        None => (text, None),
    }
}

/// The number that `text` starts with and the rest, by the rules of C's `strtol`: base 0 goes by
/// the prefix, no digits give 0, and too many give the largest value.
#[inline(always)]
pub fn leading_integer(text: &[u8], base: u32) -> (i64, &[u8]) {
    // C's white space has the vertical tab, which Rust's lacks.
    let blanks = text.iter().take_while(|byte| matches!(byte, b' ' | b'\t'..=b'\r')).count();
    let (sign, text) = match &text[blanks..] {
        [b'-', rest @ ..] => (-1, rest),
        [b'+', rest @ ..] | rest => (1, rest),
    };
    let (base, mut text) = match (base, text) {
        (0 | 16, [b'0', b'x' | b'X', rest @ ..]) => (16, rest),
        (0, [b'0', ..]) => (8, text),
        (0, _) => (10, text),
        _ => (base, text),
    };
    let mut value = 0i64;
    while let Some(digit) = text.first().and_then(|&c| char::from(c).to_digit(base)) {
        value = value.saturating_mul(base.into()).saturating_add(digit.into());
        text = &text[1..];
    }
    (sign * value, text)
}

/// A whole text as a finite number, in any form that Lua prints.
pub fn decimal(text: &[u8]) -> Option<f64> {
    str::from_utf8(text).ok()?.trim().parse().ok().filter(|number: &f64| number.is_finite())
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn integers_read_as_in_c() {
        let read = |text: &str, base| leading_integer(text.as_bytes(), base).0;
        assert_eq!(read(" 12.7", 10), 12);
        assert_eq!(read("-3", 10), -3);
        assert_eq!(read("010", 10), 10);
        assert_eq!(read("010", 0), 8);
        assert_eq!(read("0x1f", 0), 31);
        assert_eq!(read("0100000A 1", 16), 0x0100_000a);
        assert_eq!(read("", 10), 0);
        assert_eq!(read("99999999999999999999999", 10), i64::MAX);
    }
}
