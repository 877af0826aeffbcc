//! Gathers a turn's small writes to one socket into one system call.
//!
//! Protocol: the bytes wait in the socket, and every other use of it sends them first
//! ([`super::table::with`]), so only the peer can tell. The worker lists the socket before it corks,
//! and uses it when the turn ends or goes on to another socket. The watcher uses it while that worker
//! is stalled, and the end of the process uses them all.

use super::socket::{Role, Socket};
use super::write_queue::Outgoing;
use crate::service::socket_write::InTurn;
use crate::service::stop_replies::Awaits;

/// Copying more would cost as much as the calls that it saves. Guessed.
const MOST_CORKED: usize = 16 << 10;

#[derive(Default)]
pub struct Cork {
    bytes: Vec<u8>,
    /// The last turn that wrote, with messages left or more than once, did write more than once.
    first_was_followed: bool,
}

impl Cork {
    /// A turn's first write is sent at once, unless the messages that are left are likely to add to it.
    fn expects_more(&mut self, turn: InTurn) -> bool {
        if !turn.has_written && !turn.has_more_messages {
            return false;
        }
        std::mem::replace(&mut self.first_was_followed, turn.has_written) || turn.has_written
    }
}

impl Socket {
    /// False if the write must be made in the usual way.
    pub(super) fn cork(&mut self, bytes: &[u8], turn: InTurn) -> bool {
        let is_open =
            matches!(self.role, Role::Stream) && !self.closing && !self.read_closed && !self.write_closed;
        let fits = self.queue.is_empty() && self.cork.bytes.len() + bytes.len() <= MOST_CORKED;
        let corks = self.cork.expects_more(turn) && is_open && fits && !bytes.is_empty();
        if corks {
            self.follow_for_stop(Awaits::Reply);
            self.cork.bytes.extend_from_slice(bytes);
        }
        corks
    }

    #[inline(always)]
    pub(super) fn uncork(&mut self) {
        if !self.cork.bytes.is_empty() {
            let bytes = std::mem::take(&mut self.cork.bytes);
            self.send_directly(Outgoing::Borrowed(&bytes));
        }
    }
}
