//! Stands in for the meter under loom, where every run must see the same times.

use crate::base::clock::{MICROSECOND, SECOND};
use std::cell::Cell;

/// Long enough to end a spin in the poller after one poll.
const READING: u64 = 60 * MICROSECOND;

pub fn now() -> u64 {
    SECOND
}

pub struct Meter {
    time: Cell<u64>,
    lap_start: Cell<u64>,
}

impl Meter {
    pub fn new() -> Self {
        Self { time: Cell::new(SECOND), lap_start: Cell::new(SECOND) }
    }

    pub fn now(&self) -> u64 {
        self.time.replace(self.time.get() + READING)
    }

    pub fn lap_start(&self) -> u64 {
        self.lap_start.get()
    }

    pub fn lap(&self) -> u64 {
        self.time.get() - self.lap_start.replace(self.time.get())
    }

    pub fn has_slept_since(&self, _time: u64) -> bool {
        false
    }

    pub fn has_blocked_since(&self, _time: u64) -> bool {
        false
    }
}
