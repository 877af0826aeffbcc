//! From Lua values to bytes.

use super::*;
use crate::ffi;
use crate::service::Slot;
use std::cell::Cell;
use std::mem::ManuallyDrop;

/// Bounds the work on an endless `__pairs`, or on tables that share their parts exponentially.
/// As much as skynet can pack, which counts the bytes in an `int`.
const LARGEST_MESSAGE: usize = i32::MAX as usize;
/// A buffer that has grown past this becomes the message, and is not copied. Guessed.
const LARGEST_KEPT_BUFFER: usize = 16 << 10;
/// The most stack slots that one level of tables uses.
const SLOTS_PER_TABLE: i32 = 8;

thread_local! {
    static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

enum Failure {
    TooDeep,
    TooLarge,
    NoStack,
    Unsupported(&'static str),
    /// A `__pairs` has raised the value on top.
    Raised,
}

type Written = Result<(), Failure>;

/// Packs the values from index `first` to the top, and gives them to `consume`, which must not call Lua.
#[inline(always)]
pub fn with_packed<T>(lua: Lua, first: i32, consume: impl FnOnce(Body) -> T) -> T {
    // Failures come back as values, so that the buffer is put away before one is raised. Only a
    // `__pairs` that rebuilds an enclosing table can make Lua raise past it, which leaks it.
    let mut writer = Writer { lua, bytes: ManuallyDrop::new(BUFFER.take()) };
    let written = writer.values(first);
    let mut bytes = ManuallyDrop::into_inner(writer.bytes);
    let result = if bytes.capacity() > LARGEST_KEPT_BUFFER {
        written.map(move |()| consume(Body::Given(bytes.into())))
    } else {
        let result = written.map(|()| consume(Body::Lent(&bytes)));
        bytes.clear();
        BUFFER.set(bytes);
        result
    };
    result.unwrap_or_else(|failure| raise(lua, failure))
}

/// What `skynet.pack(command, handle)` gives, made without calling Lua.
pub fn command_for(lua: Lua, command: &[u8], handle: u32) -> Vec<u8> {
    let mut writer = Writer { lua, bytes: ManuallyDrop::default() };
    _ = writer.string(command);
    writer.integer(handle.into());
    ManuallyDrop::into_inner(writer.bytes)
}

#[cold]
fn raise(lua: Lua, failure: Failure) -> ! {
    match failure {
        Failure::TooDeep => lua.fail("serialize can't pack too depth table"),
        Failure::TooLarge => lua.fail(format!("serialize can't pack more than {LARGEST_MESSAGE} bytes")),
        Failure::NoStack => lua.fail("not enough memory"),
        Failure::Unsupported(kind) => lua.fail(format!("Unsupport type {kind} to serialize")),
        Failure::Raised => lua.raise(),
    }
}

struct Writer {
    lua: Lua,
    bytes: ManuallyDrop<Vec<u8>>,
}

impl Writer {
    fn values(&mut self, first: i32) -> Written {
        (first..self.lua.top() + 1).try_for_each(|index| self.value(index, 0))
    }

    #[inline(always)]
    fn put<const N: usize>(&mut self, kind: u8, detail: u8, rest: [u8; N]) {
        self.bytes.push(kind | detail << KIND_BITS);
        self.bytes.extend_from_slice(&rest);
    }

    /// `index` counts from the bottom.
    #[inline(always)]
    fn value(&mut self, index: i32, depth: u32) -> Written {
        let lua = self.lua;
        if depth > DEEPEST {
            return Err(Failure::TooDeep);
        }
        if self.bytes.len() >= LARGEST_MESSAGE {
            return Err(Failure::TooLarge);
        }
        match lua.type_of(index) {
            ffi::NUMBER if lua.is_integer(index) => self.integer(lua.integer(index)),
            ffi::NUMBER => self.put(NUMBER, F64, lua.number(index).to_ne_bytes()),
            ffi::STRING => return self.string(lua.string(index)),
            ffi::TABLE => return self.table(index, depth + 1),
            ffi::NIL => self.put(NIL, 0, []),
            ffi::BOOLEAN => self.put(BOOLEAN, lua.is_truthy(index).into(), []),
            ffi::POINTER => self.put(POINTER, 0, lua.identity(index).to_ne_bytes()),
            _ => return Err(Failure::Unsupported(lua.type_name(index))),
        }
        Ok(())
    }

    #[inline(always)]
    fn integer(&mut self, value: i64) {
        match value {
            0 => self.put(NUMBER, ZERO, []),
            1..=0xff => self.put(NUMBER, U8, [value as u8]),
            0x100..=0xffff => self.put(NUMBER, U16, (value as u16).to_ne_bytes()),
            -0x8000_0000..=0x7fff_ffff => self.put(NUMBER, I32, (value as i32).to_ne_bytes()),
            _ => self.put(NUMBER, I64, value.to_ne_bytes()),
        }
    }

    #[inline(always)]
    fn string(&mut self, text: &[u8]) -> Written {
        match text.len() {
            len if len <= LARGEST_DETAIL.into() => self.put(SHORT_STRING, len as u8, []),
            len @ ..=0xffff => self.put(LONG_STRING, U16, (len as u16).to_ne_bytes()),
            len if self.bytes.len() + len > LARGEST_MESSAGE => return Err(Failure::TooLarge),
            len => self.put(LONG_STRING, I32, (len as u32).to_ne_bytes()),
        }
        self.bytes.extend_from_slice(text);
        Ok(())
    }

    fn table(&mut self, table: i32, depth: u32) -> Written {
        let lua = self.lua;
        if !lua.try_reserve(SLOTS_PER_TABLE) {
            return Err(Failure::NoStack);
        }
        let top = lua.top();
        if lua.push_metatable(table) {
            Slot::PairsKey.push(lua);
            if lua.raw_get(-2) != ffi::NIL {
                self.custom_pairs(table, depth)?;
                lua.set_top(top);
                return Ok(());
            }
            lua.set_top(top);
        }

        let items = lua.raw_len(table) as i64;
        self.put(TABLE, items.min(LARGEST_DETAIL.into()) as u8, []);
        if items >= LARGEST_DETAIL.into() {
            self.integer(items);
        }
        for position in 1..=items {
            lua.raw_get_at(table, position);
            self.value(top + 1, depth)?;
            lua.set_top(top);
        }

        let key = top + 1;
        lua.push_nil();
        while lua.next(table) {
            if !(items > 0 && lua.is_integer(key) && (1..=items).contains(&lua.integer(key))) {
                self.value(key, depth)?;
                self.value(key + 1, depth)?;
            }
            lua.set_top(key);
        }
        self.put(NIL, 0, []);
        Ok(())
    }

    /// With the `__pairs` function on top.
    #[cold]
    fn custom_pairs(&mut self, table: i32, depth: u32) -> Written {
        let lua = self.lua;
        let call =
            |arguments, results| lua.try_call(arguments, results, 0).then_some(()).ok_or(Failure::Raised);
        self.put(TABLE, 0, []);
        lua.push_copy(table);
        call(1, 3)?;
        let control = lua.top();
        loop {
            (control - 2..=control).for_each(|index| lua.push_copy(index));
            call(2, 2)?;
            if lua.is_absent(control + 1) {
                self.put(NIL, 0, []);
                return Ok(());
            }
            self.value(control + 1, depth)?;
            self.value(control + 2, depth)?;
            lua.pop(1);
            lua.replace(control);
        }
    }
}
