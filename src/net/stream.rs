//! Reading and writing a byte stream, and the ways it can end.

use super::socket::{Role, SMALLEST_READ, Socket, half_closes};
use super::write_queue::{Outgoing, Priority};
use crate::base::os;
use crate::memory::Block;
use crate::service::socket_event::*;
use rustix::event::epoll::EventFlags;
use rustix::io::{self, Errno};
use rustix::net::{self, RecvFlags, SendFlags, Shutdown};

/// Larger reads gain nothing (measured), and a message's length must fit an `int`.
const LARGEST_READ: usize = 1 << 20;
/// A bound descriptor may give records, and refuse or cut a read that is too short for one. This
/// holds the largest datagram that a local socket takes by default.
const BOUND_READ: usize = 256 << 10;
/// What a read's block may always leave unused. Guessed: a few times an event's overhead.
const UNUSED_BYTES: usize = 1 << 10;
/// Bytes moved in each direction for one readiness event, so that a flood cannot hold up the
/// other sockets. Guessed: a few hundred microseconds.
const BYTES_PER_EVENT: usize = 1 << 20;
/// What a shorter write counts as. Guessed: the call costs as much as copying this.
const BYTES_PER_CALL: usize = 4 << 10;

impl Socket {
    pub(super) fn serve_stream(&mut self, flags: EventFlags) {
        // The data and the error wait in the kernel for a late start.
        if flags.intersects(EventFlags::ERR | EventFlags::HUP) && self.has_data_for_an_heir() {
            self.muted = true;
            return self.pause();
        }
        // Under the old rules a hang-up is read to its end, even while paused.
        let last_read = flags.contains(EventFlags::HUP) && !half_closes();
        self.reading |= last_read;
        let readable = (last_read || flags.contains(EventFlags::IN)) && self.wants_data();
        let writable = flags.contains(EventFlags::OUT) && !self.queue.is_empty();
        let healthy = !readable || self.read();
        if writable && (healthy || (last_read && !self.finished)) {
            self.flush();
        }
        if readable || writable {
            return;
        }
        if flags.contains(EventFlags::ERR) {
            self.on_pending_error();
        } else if flags.contains(EventFlags::HUP) {
            self.on_hang_up();
        }
    }

    /// False if it met the end or an error.
    fn read(&mut self) -> bool {
        let mut total = 0;
        while total < BYTES_PER_EVENT && self.wants_data() {
            let bound = matches!(self.role, Role::Bound);
            let size = if bound { BOUND_READ } else { self.read_size };
            // `recv` skips the file layer, but a bound descriptor may be a pipe or a terminal.
            let read = Block::filled_by(size, |buffer| match bound {
                true => Ok(io::read(self.fd(), buffer)?.0),
                false => Ok(net::recv(self.fd(), buffer, RecvFlags::empty())?.0.0),
            });
            let data = match read {
                Ok(data) if data.len() > 0 => data,
                Err(Errno::AGAIN | Errno::INTR) => break,
                end => {
                    match end.err() {
                        Some(error) => self.on_error(&os::describe(error)),
                        None => self.on_end_of_file(),
                    }
                    return false;
                }
            };
            let len = data.len();
            // The receive limit counts data, so a message must not hold much more memory than that.
            let data =
                if size - len > UNUSED_BYTES.max(len / 4) { Block::copy_of(data.bytes()) } else { data };
            total += len;
            // Under the old rules a closing socket goes on reading, for nobody.
            if !self.closing {
                self.tell_data(SKYNET_SOCKET_TYPE_DATA, len, data);
            }
            // A bound descriptor's flags are shared with other processes, so a second read might block.
            if len < size || bound {
                // Skynet goes by the last read alone, so it splits every packet of a steady size.
                if total * 2 < size {
                    self.read_size = (size / 2).max(SMALLEST_READ);
                }
                break;
            }
            self.read_size = (size * 2).min(LARGEST_READ);
        }
        !self.finished
    }

    fn on_end_of_file(&mut self) {
        if self.write_closed || (!half_closes() && self.queue.is_empty()) {
            self.finish_with_close();
        } else if half_closes() {
            self.read_closed = true;
            self.fd.iter_mut().for_each(|fd| fd.adopt());
            // Its owner may die without closing it.
            self.ask_for_sweeps();
            self.tell(SKYNET_SOCKET_TYPE_CLOSE, 0, b"");
        } else {
            (self.closing, self.reading) = (true, false);
        }
    }

    fn on_error(&mut self, cause: &[u8]) {
        if !half_closes() {
            return self.fail(cause);
        }
        // A socket reports an error once and then its end. Another descriptor may never stop.
        self.muted = matches!(self.role, Role::Bound);
        self.tell(SKYNET_SOCKET_TYPE_ERROR, 0, cause);
    }

    fn on_pending_error(&mut self) {
        match net::sockopt::socket_error(self.fd()) {
            // A call made since the event was collected has taken the error.
            Ok(Ok(())) => {}
            Ok(Err(error)) | Err(error) => self.on_error(&os::describe(error)),
        }
    }

    pub(super) fn has_unread_data(&self) -> bool {
        io::ioctl_fionread(self.fd()).is_ok_and(|unread| unread > 0)
    }

    pub(super) fn on_hang_up(&mut self) {
        // What a paused pipe still holds is read after the next start.
        let paused = matches!(self.role, Role::Bound) && !self.read_closed;
        if (paused || self.throttled) && self.has_unread_data() {
            self.muted = true;
        } else {
            self.finish_with_close();
        }
    }

    pub(super) fn send_stream(&mut self, data: Outgoing, priority: Priority) {
        let direct = matches!(self.role, Role::Stream) && priority == Priority::High && !self.read_closed;
        if !direct || !self.queue.is_empty() {
            return self.enqueue(data, None, None, priority);
        }
        self.send_directly(data);
    }

    pub(super) fn send_directly(&mut self, data: Outgoing) {
        // An error comes up again when the poller flushes, and is reported in its place there.
        let sent = net::send(self.fd(), data.bytes(), SendFlags::NOSIGNAL).unwrap_or(0);
        self.sent.add(sent);
        if sent < data.bytes().len() {
            self.enqueue(data, Some(sent), None, Priority::High);
        }
    }

    pub(super) fn flush(&mut self) {
        let mut total = 0;
        while total < BYTES_PER_EVENT {
            let slices = self.queue.slices(!matches!(self.role, Role::Bound));
            let offered: usize = slices.iter().map(|slice| slice.len()).sum();
            let sent = match io::writev(self.fd(), &slices) {
                Ok(sent) => sent,
                Err(Errno::AGAIN | Errno::INTR) => return,
                Err(error) => return self.on_write_error(error),
            };
            total += sent.max(BYTES_PER_CALL);
            self.sent.add(sent);
            self.queue.advance(sent);
            if self.queue.is_empty() {
                return self.on_drained();
            }
            self.release_writers();
            if sent < offered {
                return;
            }
        }
    }

    fn on_write_error(&mut self, error: Errno) {
        if self.read_closed || !half_closes() {
            return self.finish_with_close();
        }
        self.write_closed = true;
        (self.queue, self.progress, self.held) = Default::default();
        // Fails if the peer has reset the connection, which has the same effect.
        let _ = net::shutdown(self.fd(), Shutdown::Write);
        self.tell(SKYNET_SOCKET_TYPE_ERROR, 0, &os::describe(error));
    }
}
