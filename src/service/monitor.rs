//! Notices a thread that stays in one message: skynet's endless-loop warning.
//!
//! Protocol: the dispatching thread stores the route and then raises the version. The checker
//! warns only if the version has not moved since its last check, so the route it reads is at rest.

use super::{log, registry};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

#[derive(Default)]
#[repr(align(128))]
pub struct Monitor {
    /// The source above the destination, which is 0 between turns.
    route: AtomicU64,
    version: AtomicU32,
    checked_version: AtomicU32,
}

impl Monitor {
    #[inline(always)]
    pub fn trigger(&self, source: u32, destination: u32) {
        self.route.store(u64::from(source) << 32 | u64::from(destination), Relaxed);
        self.version.store(self.version.load(Relaxed).wrapping_add(1), Release);
    }

    /// The service that the thread is running, if any.
    pub fn destination(&self) -> Option<u32> {
        Some(self.route.load(Relaxed) as u32).filter(|&handle| handle != 0)
    }

    pub fn check(&self) {
        let version = self.version.load(Acquire);
        let route = self.route.load(Relaxed);
        let (source, destination) = ((route >> 32) as u32, route as u32);
        if self.checked_version.swap(version, Relaxed) == version && destination != 0 {
            flag_endless(destination);
            let version = version as i32;
            log::line(
                0,
                format!(
                    "error: A message from [ :{source:08x} ] to [ :{destination:08x} ] \
                     maybe in an endless loop (version = {version})"
                ),
            );
        }
    }
}

pub fn flag_endless(handle: u32) {
    registry::grab(handle).inspect(|context| context.endless.store(true, Relaxed));
}
