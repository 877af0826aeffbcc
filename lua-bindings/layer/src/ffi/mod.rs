//! All of the crate's `unsafe`: thin wrappers of the core, of Lua and of signals.
//!
//! The safe functions are sound for every caller, except for the methods of [`Lua`]. Checking those
//! would cost something on each call of Lua's API, so they trust what that API does:
//!
//! - Callers keep the stack's discipline: a thread that is alive, valid indices, a table where one is
//!   needed, room to push, and a value left on the stack while its bytes are borrowed.
//! - Lua code tells the truth about a pointer and its size, a socket event and bytecode, and gives a
//!   block away only once, as skynet's own API trusts it to.

mod core;
pub mod interrupt;
mod lua;
mod message;
mod modules;
mod nursery;
pub mod socket;
mod state;

pub use self::core::*;
pub use lua::*;
pub use message::*;
pub use state::*;

/// `malloc`, so that a `Vec<u8>` and a block of the core's can become each other.
#[global_allocator]
static HEAP: std::alloc::System = std::alloc::System;
