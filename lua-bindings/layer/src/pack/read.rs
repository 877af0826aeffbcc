//! From bytes to Lua values. Time and memory are linear in the input, whatever it holds.

use super::*;

/// How far to look ahead to count a table's pairs, which saves growing it. It covers a typical
/// record; a limit keeps nested tables from being scanned over and over.
const LOOKAHEAD_BYTES: usize = 256;
/// The table, a key and a value, and room to raise an error.
const SLOTS_PER_TABLE: i32 = 6;
/// Values that fit the room that Lua gives every function.
const VALUES_WITHOUT_RESERVE: i32 = 8;

enum Item<'a> {
    Nil,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    Pointer(usize),
    String(&'a [u8]),
    /// With this many array items.
    Table(usize),
}

/// Gives `None` for input that is cut short or corrupt.
#[derive(Clone, Copy)]
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    #[inline(always)]
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (taken, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*taken)
    }

    #[inline(always)]
    fn tag(&mut self) -> Option<(u8, u8)> {
        self.take().map(|[tag]| (tag & ((1 << KIND_BITS) - 1), tag >> KIND_BITS))
    }

    #[inline(always)]
    fn integer(&mut self, width: u8) -> Option<i64> {
        Some(match width {
            ZERO => 0,
            U8 => u8::from_ne_bytes(self.take()?).into(),
            U16 => u16::from_ne_bytes(self.take()?).into(),
            I32 => i32::from_ne_bytes(self.take()?).into(),
            I64 => i64::from_ne_bytes(self.take()?),
            _ => return None,
        })
    }

    #[inline(always)]
    fn item(&mut self) -> Option<Item<'a>> {
        Some(match self.tag()? {
            (NIL, _) => Item::Nil,
            (BOOLEAN, value) => Item::Boolean(value != 0),
            (NUMBER, F64) => Item::Float(f64::from_ne_bytes(self.take()?)),
            (NUMBER, width) => Item::Integer(self.integer(width)?),
            (POINTER, _) => Item::Pointer(usize::from_ne_bytes(self.take()?)),
            (SHORT_STRING, len) => Item::String(self.0.split_off(..len.into())?),
            (LONG_STRING, width @ (U16 | I32)) => {
                let len = self.integer(width)?.try_into().ok()?;
                Item::String(self.0.split_off(..len)?)
            }
            (TABLE, LARGEST_DETAIL) => {
                let (NUMBER, width) = self.tag()? else { return None };
                Item::Table(self.integer(width)?.try_into().ok()?)
            }
            (TABLE, items) => Item::Table(items.into()),
            _ => return None,
        })
    }

    /// Passes one value. False if it was nil.
    #[inline(always)]
    fn skip_value(&mut self) -> Option<bool> {
        match self.item()? {
            Item::Nil => Some(false),
            Item::Table(items) => self.skip_table(items, &mut 0).map(|()| true),
            _ => Some(true),
        }
    }

    fn skip_table(&mut self, items: usize, pairs: &mut i32) -> Option<()> {
        for _ in 0..items {
            self.skip_value()?;
        }
        while self.skip_value()? {
            *pairs += 1;
            self.skip_value()?;
        }
        Some(())
    }

    /// At least this many pairs follow the items of the table that starts here.
    fn pairs_ahead(self, items: usize) -> i32 {
        let mut pairs = 0;
        Self(&self.0[..self.0.len().min(LOOKAHEAD_BYTES)]).skip_table(items, &mut pairs);
        pairs
    }
}

struct Reader<'a> {
    lua: Lua,
    cursor: Cursor<'a>,
    /// Each array item takes a byte, so all the tables together cannot have more than the input's length.
    items_left: usize,
}

impl Reader<'_> {
    /// Pushes one value. False if it is nil.
    #[inline(always)]
    fn value(&mut self, depth: u32) -> Option<bool> {
        let lua = self.lua;
        match self.cursor.item()? {
            Item::Nil => {
                lua.push_nil();
                return Some(false);
            }
            Item::Boolean(value) => lua.push_bool(value),
            Item::Integer(value) => lua.push_integer(value),
            Item::Float(value) => lua.push_number(value),
            Item::Pointer(value) => lua.push_pointer(value),
            Item::String(bytes) => lua.push_bytes(bytes),
            Item::Table(items) => self.table(items, depth)?,
        }
        Some(true)
    }

    fn table(&mut self, items: usize, depth: u32) -> Option<()> {
        let lua = self.lua;
        // The writer's limit exactly, so that whatever is read can be sent on.
        if depth >= DEEPEST && (items > 0 || { self.cursor }.tag()?.0 != NIL) {
            lua.fail("Invalid serialize stream: its tables nest too deep");
        }
        self.items_left = self.items_left.checked_sub(items)?;
        lua.reserve(SLOTS_PER_TABLE);
        lua.push_table(items.try_into().ok()?, self.cursor.pairs_ahead(items));
        for position in 1..=items {
            self.value(depth + 1)?;
            lua.raw_set_at(-2, position as i64);
        }
        while self.value(depth + 1)? {
            self.value(depth + 1)?;
            lua.raw_set(-3);
        }
        lua.pop(1);
        Some(())
    }
}

/// Pushes the values, and returns how many there are.
pub fn unpack_bytes(lua: Lua, bytes: &[u8]) -> i32 {
    let mut reader = Reader { lua, cursor: Cursor(bytes), items_left: bytes.len() };
    let mut count = 0;
    while !reader.cursor.0.is_empty() {
        if count >= VALUES_WITHOUT_RESERVE {
            lua.reserve(SLOTS_PER_TABLE);
        }
        if reader.value(0).is_none() {
            let at = bytes.len() - reader.cursor.0.len();
            lua.fail(format!(
                "Invalid serialize stream: cut short or corrupt at byte {at} of {}",
                bytes.len()
            ));
        }
        count += 1;
    }
    count
}
