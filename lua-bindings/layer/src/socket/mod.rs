//! The native half of `skynet.socket`. Data never passes through its Lua half, which opens and closes.

mod driver;
mod inbox;
mod streams;

pub use driver::open as open_driver;
pub use inbox::Inbox;
pub use streams::{absorb, forget_reader, open as open_streams};
