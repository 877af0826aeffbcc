//! The malloc family, per-service figures and Lua's allocator.
//!
//! `heap` has one interface and two bodies: jemalloc with accounting, or the C library's
//! allocator with none.

#[allow(unsafe_code)]
mod block;
pub mod exhaustion;
#[allow(unsafe_code)]
#[cfg_attr(feature = "jemalloc", path = "jemalloc.rs")]
#[cfg_attr(not(feature = "jemalloc"), path = "system.rs")]
pub mod heap;
#[allow(unsafe_code)]
pub mod huge_pages;
#[cfg_attr(not(feature = "jemalloc"), allow(dead_code))]
pub mod ledger;
pub mod lua_bytes;
#[allow(unsafe_code)]
#[cfg(feature = "jemalloc")]
mod options;
#[allow(unsafe_code)]
#[cfg(feature = "jemalloc")]
mod spares;
#[allow(unsafe_code)]
#[cfg(feature = "jemalloc")]
mod thread_heap;

pub use block::Block;

crate::base::machine::thread_word! {
    /// Who pays for this thread's allocations: the service it last ran, or a thread's own mark.
    pub CurrentHandle: u32
}

/// Marks that stand for the core's own threads where a handle would; the values are skynet's.
pub const MAIN_THREAD: u32 = 1u32.wrapping_neg();
pub const SOCKET_THREAD: u32 = 2u32.wrapping_neg();
pub const SUPERVISOR_THREAD: u32 = 4u32.wrapping_neg();
