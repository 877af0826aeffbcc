//! All of the crate's `unsafe`: thin wrappers of the core, of Lua and of signals.
//!
//! They trust two things that types do not show. Callers keep Lua's stack discipline: valid indices,
//! a table where one is needed, and room to push. And Lua code that passes a pointer with a size
//! tells the truth, as skynet's own API trusts it to.

mod core;
pub mod interrupt;
mod lua;
mod modules;
mod nursery;
pub mod socket;
mod state;

pub use self::core::*;
pub use lua::*;
pub use state::*;

/// `malloc`, so that a `Vec<u8>` and a block of the core's can become each other.
#[global_allocator]
static HEAP: std::alloc::System = std::alloc::System;
