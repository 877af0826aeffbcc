//! What has been written and has not yet arrived, for a node that is ending.

pub use super::progress::STALLED;
use super::socket::Socket;
use super::{linger, table};

/// Everything that had been written at one moment. Later writes do not count, so it comes to an end.
pub struct Unsent(Vec<Written>);

struct Written {
    id: i32,
    /// In the socket's whole life.
    bytes: u64,
    /// What the peer had taken, if it had stalled by that moment.
    stalled_at: Option<u64>,
}

#[derive(Clone, Copy, Default)]
pub struct Bytes {
    /// These would be lost with the process.
    pub queued: u64,
    pub in_kernel: u64,
}

#[derive(Default)]
pub struct Left {
    pub all: Bytes,
    /// Without the peers that had stalled already and have taken nothing since.
    pub for_live_peers: Bytes,
    /// That have bytes queued.
    pub sockets: usize,
}

impl Unsent {
    pub fn now() -> Self {
        let written = |socket: &mut Socket| {
            let stalled = socket.progress.as_ref().filter(|progress| progress.stalled_for() >= STALLED);
            Written {
                id: socket.id,
                bytes: socket.sent.amount + socket.queue.bytes() as u64,
                stalled_at: stalled.map(|progress| progress.taken()),
            }
        };
        Self(table::ids().into_iter().filter_map(|id| table::with(id, written)).collect())
    }

    pub fn left(&mut self) -> Left {
        let mut left = Left::default();
        self.0.retain(|written| {
            let is_left = |socket: &mut Socket| {
                let (sent, taken) = (socket.sent.amount, socket.taken());
                let queued = written.bytes.saturating_sub(sent).min(socket.queue.bytes() as u64);
                let in_kernel = written.bytes.min(sent).saturating_sub(taken);
                left.add(Bytes { queued, in_kernel }, written.stalled_at != Some(taken));
                queued + in_kernel > 0
            };
            table::with(written.id, is_left) == Some(true)
        });
        // Last, because a socket that has just been closed moves there.
        left.add(Bytes { queued: 0, in_kernel: linger::sweep(0) }, true);
        left
    }
}

impl Left {
    fn add(&mut self, bytes: Bytes, is_live: bool) {
        self.sockets += usize::from(bytes.queued > 0);
        for sum in std::iter::once(&mut self.all).chain(is_live.then_some(&mut self.for_live_peers)) {
            sum.queued += bytes.queued;
            sum.in_kernel += bytes.in_kernel;
        }
    }
}
