//! A core for the skynet actor runtime, with the same C ABI.
//!
//! A folder uses only those listed below it; `docs/architecture.md` has the picture.

// Loom's primitives cannot sit in statics, so a loom build holds only what it models.
#![cfg_attr(loom, allow(dead_code, unused_imports, unused_macros))]

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
compile_error!("libskynet runs on Linux, on x86-64 and AArch64");

#[cfg(not(loom))]
#[allow(unsafe_code)]
pub mod abi;

#[cfg(not(loom))]
mod node;
#[cfg(fuzzing)]
pub use node::fuzz;

#[cfg(not(loom))]
mod net;

#[cfg(not(loom))]
mod timer;

#[cfg(not(loom))]
mod service;

mod sched;

#[cfg(not(loom))]
mod memory;

mod base;
