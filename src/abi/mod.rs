//! The C interface: one file for each header. An export checks, converts and calls.
//!
//! Doc comments here are copied into `include/`, so they speak to a C programmer.
//!
//! # Safety
//! One rule holds for every export: a pointer is NULL, or points to what its type says for as long
//! as the comment says. NULL is refused where it has no meaning; a dangling pointer is the
//! caller's fault.

// The rule above is the safety section of each export, and the reason for each block that only
// follows an argument.
#![allow(clippy::missing_safety_doc)]

#[macro_use]
mod convert;
mod error;
mod libskynet;
#[cfg(feature = "jemalloc")]
mod malloc_family;
mod malloc_hook;
mod parcel;
mod skynet;
mod skynet_daemon;
mod skynet_env;
mod skynet_handle;
mod skynet_harbor;
mod skynet_imp;
mod skynet_malloc;
mod skynet_module;
mod skynet_monitor;
mod skynet_mq;
mod skynet_server;
mod skynet_socket;
mod skynet_timer;
mod socket_buffer;
mod socket_info;
