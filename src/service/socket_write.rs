//! Which socket the running turn writes to, so that the network layer can gather its writes.

use super::dispatch::CurrentWorker;
use super::socket_event::NETWORK;
use super::worker_status::WorkerStatus;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy)]
pub struct InTurn {
    /// The turn's last write was to the same socket.
    pub has_written: bool,
    pub has_more_messages: bool,
}

/// Call before a write. `None` unless it is in a turn that should end soon.
#[inline]
pub fn begin(socket: i32) -> Option<InTurn> {
    let worker = CurrentWorker::get()?;
    let (status, context) = (worker.data, worker.data.activity()?.context);
    let has_written = status.written_socket.load(Relaxed) == socket;
    if !has_written {
        uncork(status);
        status.written_socket.store(socket, Relaxed);
    }
    worker
        .turn_ends_soon()
        .then(|| InTurn { has_written, has_more_messages: context.unread.load(Relaxed) > 0 })
}

/// Sends what this worker's turn has gathered so far.
pub(super) fn uncork(status: &WorkerStatus) {
    if let (socket @ 1.., Some(network)) = (status.written_socket.load(Relaxed), NETWORK.get()) {
        (network.uncork)(socket);
    }
}

/// The same for another worker, which may be holding the socket's lock.
pub(super) fn try_uncork(status: &WorkerStatus) {
    if let (socket @ 1.., Some(network)) = (status.written_socket.load(Relaxed), NETWORK.get()) {
        (network.try_uncork)(socket);
    }
}
