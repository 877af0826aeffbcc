//! Lua values as keys on the Rust side, equal when they are the same key of a Lua table.

use crate::ffi::{self, Address, Context, Lua};
use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

/// An object's key is its address, so whoever files one keeps the object on a stack.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Token {
    Integer(i64),
    Float(u64),
    Boolean(bool),
    /// A keyed 64-bit hash of the text.
    String(u64),
    Object(usize),
}

impl Token {
    pub fn of(lua: Lua, index: i32) -> Self {
        match lua.type_of(index) {
            ffi::NUMBER => match lua.integer(index) {
                0 if lua.number(index) != 0.0 => Self::Float(lua.number(index).to_bits()),
                integer => Self::Integer(integer),
            },
            ffi::BOOLEAN => Self::Boolean(lua.is_truthy(index)),
            ffi::STRING => Self::of_text(lua.string(index)),
            _ => Self::Object(lua.identity(index)),
        }
    }

    /// The running coroutine's.
    pub fn of_thread(lua: Lua) -> Self {
        lua.push_self();
        let token = Self::Object(lua.identity(-1));
        lua.pop(1);
        token
    }

    fn of_text(text: &[u8]) -> Self {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        Self::String(HASHER.hash_one(text))
    }

    /// A service's: its handle if that is known here, else its name.
    #[inline(always)]
    pub fn of_service(context: Context, address: Address) -> Self {
        match address {
            Address::Handle(handle) => Self::Integer(handle.into()),
            Address::Name(name) => {
                let is_local = matches!(name.to_bytes(), [b'.' | b':', ..]);
                let handle = is_local.then(|| context.find(name)).flatten();
                handle.map_or_else(|| Self::of_text(name.to_bytes()), |handle| Self::Integer(handle.into()))
            }
        }
    }
}
