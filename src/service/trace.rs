//! Recording turns while a trace runs.
//!
//! Protocol: a worker appends to its own recorder, and the trace's writer empties all of them
//! every few milliseconds. Room is granted from one budget, a block at a time, so memory is
//! bounded however many workers there are. A turn that finds no room is counted as lost.

use super::kind::Kind;
use parking_lot::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

/// Turns in one block. Guessed: a worker then touches the budget every 40 µs at most.
const BLOCK: usize = 1024;
/// 80 MiB, which is a tenth of a second of the cheapest turns and ten seconds of Lua's.
const BLOCKS: usize = 2048;

pub static RECORDING: AtomicBool = AtomicBool::new(false);
static FREE_BLOCKS: AtomicUsize = AtomicUsize::new(BLOCKS);

pub struct TurnRecord {
    /// By the cheap clock.
    pub start: u64,
    pub end: u64,
    pub kind: Option<&'static Kind>,
    pub service: u32,
    /// Of the first message.
    pub sender: u32,
    pub ptype: u8,
    pub messages: u32,
}

#[derive(Default)]
pub struct Recorder(Mutex<Recorded>);

#[derive(Default)]
pub struct Recorded {
    pub blocks: Vec<Block>,
    pub lost: u64,
}

pub struct Block(pub Vec<TurnRecord>);

impl Block {
    fn grant() -> Option<Self> {
        FREE_BLOCKS.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(1)).ok()?;
        Some(Self(Vec::with_capacity(BLOCK)))
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        FREE_BLOCKS.fetch_add(1, Relaxed);
    }
}

impl Recorder {
    pub(super) fn record(&self, turn: TurnRecord) {
        let mut recorded = self.0.lock();
        if recorded.blocks.last().is_none_or(|block| block.0.len() == BLOCK) {
            recorded.blocks.extend(Block::grant());
        }
        match recorded.blocks.last_mut().filter(|block| block.0.len() < BLOCK) {
            Some(block) => block.0.push(turn),
            None => recorded.lost += 1,
        }
    }

    pub fn take(&self) -> Recorded {
        std::mem::take(&mut self.0.lock())
    }
}
