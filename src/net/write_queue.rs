//! What a socket has accepted and not yet sent. High priority drains first, and a buffer that has
//! begun to go out is finished before any other. Small writes to a stream are copied into
//! chunks, so that a backlog costs what its bytes do.

use crate::memory::Block;
use std::collections::VecDeque;
use std::io::IoSlice;
use std::net::SocketAddr;

/// Buffers in one `writev`. Linux takes 1,024; past this the call's own cost no longer shows.
const GATHERED: usize = 128;
/// A shorter write is merged. An entry of its own would add over a twentieth to it.
const SMALL: usize = 8 << 10;
/// The most in one chunk: a size class of jemalloc's that a `u16` can count.
const CHUNK: usize = 32 << 10;
/// Behind a backlog of this size, writes up to this size are copied into chunks too: their own
/// blocks are up to a quarter larger than they are. Guessed: the copy is not on any fast path.
const LARGE: usize = 8 << 20;
/// What a queued buffer costs besides its bytes: its block's header and rounding, and its entry,
/// three times over while the queue doubles.
const ENTRY_OVERHEAD: usize = 32 + 3 * size_of::<Entry>();

#[derive(Clone, Copy, PartialEq)]
pub enum Priority {
    High,
    Low,
}

pub enum Framing {
    Stream,
    /// Never merged or split. A datagram has its address.
    Record(Option<SocketAddr>),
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

enum Data {
    Whole(Block),
    /// `ends` has where each low-priority write ends, because a high one may go between them.
    Merged {
        bytes: Vec<u8>,
        ends: Vec<u16>,
    },
}

pub struct Entry {
    data: Data,
    sent: usize,
    /// Where a datagram goes.
    pub peer: Option<SocketAddr>,
}

impl Entry {
    fn copy_of(bytes: &[u8]) -> Self {
        Self { data: Data::Whole(Block::copy_of(bytes)), sent: 0, peer: None }
    }

    pub fn unsent(&self) -> &[u8] {
        match &self.data {
            Data::Whole(block) => &block.bytes()[self.sent..],
            Data::Merged { bytes, .. } => &bytes[self.sent..],
        }
    }

    fn ends(&self) -> &[u16] {
        if let Data::Merged { ends, .. } = &self.data { ends } else { &[] }
    }

    fn overhead(&self) -> usize {
        ENTRY_OVERHEAD + size_of_val(self.ends())
    }

    /// False if it is no chunk, or has no room.
    fn append(&mut self, more: &[u8], priority: Priority) -> bool {
        let Data::Merged { bytes, ends } = &mut self.data else {
            return false;
        };
        let len = bytes.len() + more.len();
        if len > CHUNK {
            return false;
        }
        bytes.reserve_exact(len.next_power_of_two() - bytes.len());
        bytes.extend_from_slice(more);
        ends.extend((priority == Priority::Low).then_some(len as u16));
        true
    }

    /// Nothing more will be appended.
    fn seal(&mut self) {
        if let Data::Merged { bytes, ends } = &mut self.data {
            bytes.shrink_to_fit();
            ends.shrink_to_fit();
        }
    }
}

#[derive(Default)]
pub struct WriteQueue {
    high: VecDeque<Entry>,
    low: VecDeque<Entry>,
    bytes: usize,
    overhead: usize,
}

impl WriteQueue {
    pub fn is_empty(&self) -> bool {
        self.high.is_empty() && self.low.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn memory(&self) -> usize {
        self.bytes + self.overhead
    }

    /// Queues what is left of `data` after `sent` bytes. A low buffer with nothing ahead of it counts
    /// as high.
    pub fn push(&mut self, data: Outgoing, sent: usize, framing: Framing, priority: Priority) {
        let (is_stream, peer) = match framing {
            Framing::Stream => (true, None),
            Framing::Record(peer) => (false, peer),
        };
        let priority = if self.is_empty() { Priority::High } else { priority };
        let unsent = &data.bytes()[sent..];
        let is_cheap_to_copy = priority == Priority::High && self.bytes >= LARGE && unsent.len() <= LARGE;
        self.bytes += unsent.len();
        match data {
            _ if is_stream && unsent.len() < SMALL => self.merge(unsent, priority),
            _ if is_stream && is_cheap_to_copy => {
                unsent.chunks(SMALL).for_each(|piece| self.merge(piece, priority))
            }
            Outgoing::Owned(block) => self.add(Entry { data: Data::Whole(block), sent, peer }, priority),
            Outgoing::Borrowed(_) => self.add(Entry { peer, ..Entry::copy_of(unsent) }, priority),
        }
    }

    fn entries(&mut self, priority: Priority) -> &mut VecDeque<Entry> {
        if priority == Priority::High { &mut self.high } else { &mut self.low }
    }

    fn add(&mut self, entry: Entry, priority: Priority) {
        self.overhead += entry.overhead();
        self.entries(priority).back_mut().map(Entry::seal);
        self.entries(priority).push_back(entry);
    }

    fn merge(&mut self, bytes: &[u8], priority: Priority) {
        while !self.entries(priority).back_mut().is_some_and(|last| last.append(bytes, priority)) {
            let data = Data::Merged { bytes: Vec::new(), ends: Vec::new() };
            self.add(Entry { data, sent: 0, peer: None }, priority);
        }
        self.overhead += if priority == Priority::Low { size_of::<u16>() } else { 0 };
    }

    pub fn front(&self) -> Option<&Entry> {
        self.high.front().or(self.low.front())
    }

    pub fn pop(&mut self) -> Option<Entry> {
        let entry = self.high.pop_front().or_else(|| self.low.pop_front())?;
        self.bytes -= entry.unsent().len();
        self.overhead -= entry.overhead();
        if self.is_empty() {
            // Gives back the memory of a burst.
            *self = Self::default();
        }
        Some(entry)
    }

    /// The next buffer, or with `gather` several, in the order that [`Self::advance`] assumes.
    pub fn slices(&self, gather: bool) -> Vec<IoSlice<'_>> {
        let entries = self.high.iter().chain(&self.low).take(if gather { GATHERED } else { 1 });
        entries.map(|entry| IoSlice::new(entry.unsent())).collect()
    }

    /// Takes `sent` bytes off the front.
    pub fn advance(&mut self, mut sent: usize) {
        while let Some(len) = self.front().map(|entry| entry.unsent().len()).filter(|&len| len <= sent) {
            sent -= len;
            self.pop();
        }
        if sent == 0 {
            return;
        }
        self.bytes -= sent;
        if let Some(begun) = self.high.front_mut() {
            begun.sent += sent;
        } else if let Some(begun) = self.low.front_mut() {
            begun.sent += sent;
            self.promote_begun_write();
        }
    }

    /// Moves the low-priority write that is partly sent, and no more of its chunk, to `high`.
    fn promote_begun_write(&mut self) {
        let begun = &mut self.low[0];
        let end = begun.ends().iter().map(|&end| usize::from(end)).find(|&end| end >= begun.sent);
        match end.map(|end| end - begun.sent).filter(|&rest| rest < begun.unsent().len()) {
            Some(0) => {}
            Some(rest) => {
                let rest_of_write = Entry::copy_of(&begun.unsent()[..rest]);
                begun.sent += rest;
                self.add(rest_of_write, Priority::High);
            }
            None => self.high.extend(self.low.pop_front()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::seeded;
    use proptest::prelude::*;

    #[test]
    fn small_writes_cost_what_their_bytes_do() {
        let mut queue = WriteQueue::default();
        (0..100_000)
            .for_each(|_| queue.push(Outgoing::Borrowed(&[0; 16]), 0, Framing::Stream, Priority::High));
        assert!(queue.memory() < queue.bytes() * 102 / 100);
    }

    proptest! {
        #![proptest_config(seeded())]

        /// The model sends byte by byte, and picks a new buffer only between buffers.
        #[test]
        fn drains_like_a_byte_at_a_time(steps in prop::collection::vec((0..3u8, 0..12usize), 0..80), scale in prop::sample::select(&[1, 1000][..])) {
            let mut queue = WriteQueue::default();
            let (mut high, mut low) = (VecDeque::<Vec<u8>>::new(), VecDeque::<Vec<u8>>::new());
            for (mark, (step, len)) in (0..).zip(steps) {
                let len = len * scale;
                if step < 2 {
                    let (buffer, priority) = (vec![mark; len + 1], [Priority::High, Priority::Low][step as usize]);
                    queue.push(Outgoing::Borrowed(&buffer), 0, Framing::Stream, priority);
                    let idle = high.is_empty() && low.is_empty();
                    if step == 0 || idle { high.push_back(buffer) } else { low.push_back(buffer) }
                    continue;
                }
                let sent: Vec<u8> = queue.slices(true).iter().flat_map(|slice| slice.to_vec()).take(len).collect();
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
                prop_assert_eq!(queue.overhead, queue.high.iter().chain(&queue.low).map(Entry::overhead).sum::<usize>());
            }
        }
    }
}
