//! A connection's unread bytes, and what its reader is waiting for.

use crate::ffi::Lua;
use crate::run::Token;
use crate::shrink::is_sparse;
use memchr::memmem;

/// A buffer up to this size is not shrunk: twice what a socket takes in before it is paused.
const SMALL_BUFFER: usize = 256 << 10;

pub enum Want {
    /// The next data, which is left unread.
    Arrival,
    Anything,
    Count(usize),
    Line {
        separator: Box<[u8]>,
        /// Unread bytes that are known not to start a separator.
        scanned: usize,
    },
    /// All, at the end of the stream.
    Everything,
}

#[derive(Default)]
pub struct Inbox {
    bytes: Vec<u8>,
    /// How many of them have been read.
    consumed: usize,
    /// A blocked reader, until it runs again.
    pub reader: Option<(Token, Want)>,
    /// The coroutine of the task that it runs in.
    pub reading_task: Option<Lua>,
    /// No more data will come.
    pub ended: bool,
    pub paused: bool,
    /// It goes when its reader has had the rest.
    pub detached: bool,
    pub limit: Option<usize>,
}

impl Inbox {
    pub fn len(&self) -> usize {
        self.bytes.len() - self.consumed
    }

    /// An empty inbox takes the block over, with no copy.
    pub fn append(&mut self, block: Vec<u8>) {
        if self.len() == 0 {
            (self.bytes, self.consumed) = (block, 0);
            return;
        }
        if self.consumed >= self.len() {
            self.bytes.drain(..std::mem::take(&mut self.consumed));
        }
        self.bytes.extend_from_slice(&block);
    }

    /// The length of what is wanted, if it is here.
    fn measure(unread: &[u8], want: &mut Want) -> Option<usize> {
        match want {
            Want::Arrival | Want::Anything => (!unread.is_empty()).then_some(unread.len()),
            Want::Count(count) => (*count <= unread.len()).then_some(*count),
            Want::Everything => None,
            Want::Line { separator, scanned } => {
                let from = (*scanned).min(unread.len());
                let found = memmem::find(&unread[from..], separator).map(|offset| from + offset);
                *scanned = found.unwrap_or((unread.len() + 1).saturating_sub(separator.len()));
                found
            }
        }
    }

    /// The reader, if it can go on.
    pub fn satisfied_reader(&mut self) -> Option<Token> {
        let (token, want) = self.reader.as_mut()?;
        Self::measure(&self.bytes[self.consumed..], want).map(|_| *token)
    }

    pub fn take(&mut self, want: &mut Want) -> Option<Vec<u8>> {
        let len = Self::measure(&self.bytes[self.consumed..], want)?;
        let skipped = if let Want::Line { separator, .. } = want { separator.len() } else { 0 };
        if len + skipped == self.len() {
            let mut all = self.take_all();
            all.truncate(len);
            return Some(all);
        }
        let taken = self.bytes[self.consumed..][..len].to_vec();
        self.consumed += len + skipped;
        if is_sparse(self.len(), self.bytes.capacity(), SMALL_BUFFER) {
            self.bytes = self.take_all();
            self.bytes.shrink_to_fit();
        }
        Some(taken)
    }

    pub fn take_all(&mut self) -> Vec<u8> {
        self.bytes.drain(..std::mem::take(&mut self.consumed));
        std::mem::take(&mut self.bytes)
    }
}
