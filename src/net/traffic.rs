//! A socket counts its own traffic, which joins the totals when they are read and when it is freed, so
//! sending and receiving write nothing shared.

use crate::base::clock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub static RECEIVED: AtomicU64 = AtomicU64::new(0);
pub static SENT: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, Default)]
pub struct Traffic {
    /// Bytes, or for a listener, connections.
    pub amount: u64,
    /// `skynet_now` at the last.
    pub time: u64,
    /// How much of the amount is in the node's totals.
    harvested: u64,
}

impl Traffic {
    pub fn add(&mut self, amount: usize) {
        self.amount += amount as u64;
        self.time = clock::now();
    }

    pub fn add_to(&mut self, total: &AtomicU64) {
        total.fetch_add(self.amount - std::mem::replace(&mut self.harvested, self.amount), Relaxed);
    }
}
