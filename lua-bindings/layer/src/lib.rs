//! The `snlua` module and skynet's Lua API, on the core's public C ABI.
//!
//! # The rule
//!
//! Lua raises errors and yields by `longjmp`, which skips destructors. So **no value with a
//! destructor is live across a Lua call that can raise or yield**. Under `skynet.memlimit` that is
//! every call that allocates. Three things make the rule easy to keep:
//!
//! - What lasts is owned by the [`service::Service`], not by a frame.
//! - Its mutable parts are reached only through [`service::Guarded::with`], whose closure does not
//!   call Lua. No borrow is ever live across Lua.
//! - Owned bytes go to Lua by [`ffi::Lua::push_owned`] and [`ffi::Lua::fail`], which move them out
//!   of the frame first. A temporary lives to the end of its statement, so bytes that are made from
//!   other owned bytes get a `let` of their own.
//!
//! `run` is entered from the core with no `pcall` around it, so it must not raise at all. It leaves
//! what can raise to a coroutine or to [`ffi::Lua::protect`].

mod api;
#[allow(unsafe_code)]
mod ffi;
mod load;
mod names;
mod pack;
mod run;
mod service;
mod shrink;
mod socket;
