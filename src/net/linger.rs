//! Connections that have been closed while the kernel still has data to send on them.
//!
//! If the peer of a closed descriptor sends anything, the kernel resets the connection and drops
//! that data. So the descriptor stays open, and what the peer sends is discarded, until it has left.

use super::raw::{self, Descriptor};
use crate::base::clock::{self, SECOND};
use parking_lot::Mutex;
use rustix::io::Errno;
use rustix::net::{self, RecvFlags, Shutdown};
use std::mem::MaybeUninit;
use std::os::fd::AsFd;

/// After this long with no progress the rest is left to the kernel. Its own `tcp_fin_timeout`.
const PATIENCE: u64 = 60 * SECOND;
/// Discarded at each sweep. More than a peer says while it reads; a flood waits for the next.
const READS: usize = 64;

struct Lingering {
    fd: Descriptor,
    unsent: u64,
    moved_at: u64,
}

static LINGERING: Mutex<Vec<Lingering>> = Mutex::new(Vec::new());

/// True if the descriptor is kept, and [`sweep`] must be called until it returns 0.
pub(super) fn close(fd: Descriptor) -> bool {
    let unsent = raw::unsent_in_kernel(&fd);
    let lingers = unsent > 0 && net::shutdown(&fd, Shutdown::Write).is_ok();
    if lingers {
        LINGERING.lock().push(Lingering { fd, unsent, moved_at: clock::real_uptime() });
    }
    lingers
}

/// Closes those that are done. Returns the bytes that the others have yet to send.
pub(super) fn sweep() -> u64 {
    let mut lingering = LINGERING.lock();
    lingering.retain_mut(Lingering::goes_on);
    lingering.iter().map(|each| each.unsent).sum()
}

/// False if the peer can send no more.
pub(super) fn discard_input(fd: impl AsFd) -> bool {
    let mut buffer = [MaybeUninit::uninit(); 16 << 10];
    for _ in 0..READS {
        match net::recv(&fd, &mut buffer, RecvFlags::empty()) {
            Ok((_, 1..)) => {}
            Err(Errno::AGAIN | Errno::INTR) => break,
            _ => return false,
        }
    }
    true
}

impl Lingering {
    fn goes_on(&mut self) -> bool {
        if !discard_input(&self.fd) {
            return false;
        }
        let (now, unsent) = (clock::real_uptime(), raw::unsent_in_kernel(&self.fd));
        if std::mem::replace(&mut self.unsent, unsent) != unsent {
            self.moved_at = now;
        }
        unsent > 0 && now.saturating_sub(self.moved_at) < PATIENCE
    }
}
