//! The endless stream that clients send: frames of `payload` bytes, which repeat after a while.

use crate::settings::Settings;
use anyhow::{Result, ensure};

/// A prime, so that neighbouring frames and connections differ whatever the batch size.
const DISTINCT_FRAMES: usize = 13;
/// A frame starts with the length of its rest, as the stock gate wants.
const HEADER_SIZE: usize = 2;

pub struct Frames {
    pub size: usize,
    cycle: Vec<u8>,
}

impl Frames {
    pub fn new(settings: &Settings) -> Result<Self> {
        let size = settings.count("payload")?;
        let sizes = HEADER_SIZE + 1..=HEADER_SIZE + usize::from(u16::MAX);
        ensure!(sizes.contains(&size), "payload must be in {sizes:?}");
        let body_size = size - HEADER_SIZE;
        let mut cycle = Vec::new();
        for frame in 0..DISTINCT_FRAMES {
            cycle.extend((body_size as u16).to_be_bytes());
            cycle.extend((1..=251).cycle().skip(frame).take(body_size));
        }
        Ok(Self { size, cycle })
    }

    /// Up to `limit` bytes of the stream, starting at byte `position`.
    pub fn bytes(&self, position: usize, limit: usize) -> &[u8] {
        let rest = &self.cycle[position % self.cycle.len()..];
        &rest[..limit.min(rest.len())]
    }

    pub fn frame(&self, number: usize) -> &[u8] {
        self.bytes(number * self.size, self.size)
    }

    pub fn check(&self, mut position: usize, mut received: &[u8]) -> Result<()> {
        while !received.is_empty() {
            let expected = self.bytes(position, received.len());
            ensure!(received.starts_with(expected), "the wrong bytes came back");
            position += expected.len();
            received = &received[expected.len()..];
        }
        Ok(())
    }
}
