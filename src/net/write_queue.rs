//! What a socket has accepted and not yet sent. High priority drains first, and a buffer that has
//! begun to go out is finished before any other.

use crate::memory::Block;
use std::collections::VecDeque;
use std::io::IoSlice;
use std::net::SocketAddr;

/// Buffers in one `writev`. Linux takes 1,024; past this the call's own cost no longer shows.
const GATHERED: usize = 128;
/// What a queued buffer costs besides its bytes: its block's header and rounding, and its entry,
/// three times over while the queue doubles.
const ENTRY_OVERHEAD: usize = 32 + 3 * size_of::<Entry>();

#[derive(Clone, Copy, PartialEq)]
pub enum Priority {
    High,
    Low,
}

pub enum Outgoing<'a> {
    Owned(Block),
    /// Valid only during the call, so what is not sent at once is copied.
    Borrowed(&'a [u8]),
}

impl Outgoing<'_> {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Owned(block) => block.bytes(),
            Self::Borrowed(bytes) => bytes,
        }
    }
}

pub struct Entry {
    data: Block,
    sent: usize,
    /// Where a datagram goes.
    pub peer: Option<SocketAddr>,
}

impl Entry {
    /// `None` if there is no memory for a copy.
    pub fn new(data: Outgoing, sent: usize, peer: Option<SocketAddr>) -> Option<Self> {
        Some(match data {
            Outgoing::Owned(data) => Self { data, sent, peer },
            Outgoing::Borrowed(bytes) => Self { data: Block::try_copy_of(&bytes[sent..])?, sent: 0, peer },
        })
    }

    pub fn unsent(&self) -> &[u8] {
        &self.data.bytes()[self.sent..]
    }
}

#[derive(Default)]
pub struct WriteQueue {
    high: VecDeque<Entry>,
    low: VecDeque<Entry>,
    bytes: usize,
}

impl WriteQueue {
    pub fn is_empty(&self) -> bool {
        self.high.is_empty() && self.low.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn memory(&self) -> usize {
        self.bytes + (self.high.len() + self.low.len()) * ENTRY_OVERHEAD
    }

    /// A low buffer with nothing ahead of it counts as high.
    pub fn push(&mut self, entry: Entry, priority: Priority) {
        self.bytes += entry.unsent().len();
        if priority == Priority::High || self.is_empty() {
            self.high.push_back(entry);
        } else {
            self.low.push_back(entry);
        }
    }

    pub fn front(&self) -> Option<&Entry> {
        self.high.front().or(self.low.front())
    }

    pub fn pop(&mut self) -> Option<Entry> {
        let entry = self.high.pop_front().or_else(|| self.low.pop_front())?;
        self.bytes -= entry.unsent().len();
        if self.is_empty() {
            // Gives back the memory of a burst.
            *self = Self::default();
        }
        Some(entry)
    }

    /// The next buffers, in the order that [`Self::advance`] assumes.
    pub fn slices(&self) -> Vec<IoSlice<'_>> {
        let entries = self.high.iter().chain(&self.low).take(GATHERED);
        entries.map(|entry| IoSlice::new(entry.unsent())).collect()
    }

    /// Takes `sent` bytes off the front.
    pub fn advance(&mut self, mut sent: usize) {
        while let Some(len) = self.front().map(|entry| entry.unsent().len()).filter(|&len| len <= sent) {
            sent -= len;
            self.pop();
        }
        if sent > 0
            && let Some(mut begun) = self.pop()
        {
            begun.sent += sent;
            self.bytes += begun.unsent().len();
            self.high.push_front(begun);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::seeded;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(seeded())]

        /// The model sends byte by byte, and picks a new buffer only between buffers.
        #[test]
        fn drains_like_a_byte_at_a_time(steps in prop::collection::vec((0..3u8, 0..12usize), 0..80)) {
            let mut queue = WriteQueue::default();
            let (mut high, mut low) = (VecDeque::<Vec<u8>>::new(), VecDeque::<Vec<u8>>::new());
            for (mark, (step, len)) in (0..).zip(steps) {
                if step < 2 {
                    let (buffer, priority) = (vec![mark; len + 1], [Priority::High, Priority::Low][step as usize]);
                    queue.push(Entry::new(Outgoing::Borrowed(&buffer), 0, None).unwrap(), priority);
                    let idle = high.is_empty() && low.is_empty();
                    if step == 0 || idle { high.push_back(buffer) } else { low.push_back(buffer) }
                    continue;
                }
                let sent: Vec<u8> = queue.slices().iter().flat_map(|slice| slice.to_vec()).take(len).collect();
                queue.advance(sent.len());
                let expected: Vec<u8> = (0..len).map_while(|_| {
                    let mut buffer = high.pop_front().or_else(|| low.pop_front())?;
                    let byte = buffer.pop();
                    if !buffer.is_empty() {
                        high.push_front(buffer);
                    }
                    byte
                }).collect();
                prop_assert_eq!(sent, expected);
                prop_assert_eq!(queue.bytes(), high.iter().chain(&low).map(Vec::len).sum::<usize>());
            }
        }
    }
}
