//! Connections that have been closed while the kernel still has data to send on them.
//!
//! If the peer of a closed descriptor sends anything, the kernel resets the connection and drops
//! that data. So the descriptor stays open, and what the peer sends is discarded, until it has arrived.
//! When descriptors are short, the oldest are left to the kernel, as skynet leaves them all.
//!
//! Protocol: a close takes `LIST`'s lock, so nothing is read under it. A sweep takes one entry out at a
//! time, and holds `SWEEPING` throughout, so that another sweep cannot overlook that entry.

use super::progress::{LONGEST_STALL_WHEN_CLOSED, log_reset, why_closed_socket_is_reset};
use super::raw::{self, Descriptor};
use crate::service::log;
use parking_lot::Mutex;
use rustix::io::Errno;
use rustix::net::{self, RecvFlags, Shutdown, sockopt};
use rustix::process::{Resource, getrlimit};
use std::collections::BTreeMap;
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

/// Reads that are discarded at each sweep, and their size. Guessed: more than a peer says while it
/// reads; a flood waits for the next.
const READS: usize = 64;
const READ_BYTES: usize = 16 << 10;
/// At most one in this many of the process's descriptors lingers. Guessed: it leaves most to the living.
const SHARE: u64 = 4;
/// TCP counts it as a byte.
const END_OF_STREAM: u64 = 1;

struct Lingering {
    fd: Descriptor,
    id: i32,
    owner: u32,
    unacknowledged: u64,
    stalled_for: u64,
}

struct List {
    /// By the order of their closing.
    entries: BTreeMap<u64, Lingering>,
    next: u64,
    /// No sweep has seen those from here on. Most of them need only a round trip.
    first_unswept: u64,
    most: usize,
}

static LIST: Mutex<List> = Mutex::new(List { entries: BTreeMap::new(), next: 0, first_unswept: 0, most: 0 });
static SWEEPING: Mutex<()> = Mutex::new(());
/// Left to the kernel unfinished since the last sweep.
static LET_GO: AtomicUsize = AtomicUsize::new(0);

fn allowance() -> usize {
    (getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX) / SHARE) as usize
}

/// True if it lingers. Sweeps must then follow.
pub(super) fn close(fd: Descriptor, id: i32, owner: u32) -> bool {
    let unacknowledged = raw::unacknowledged(&fd);
    if unacknowledged == 0 || net::shutdown(&fd, Shutdown::Write).is_err() {
        return false;
    }
    let mut list = LIST.lock();
    if list.entries.len() >= list.most {
        list.most = allowance();
    }
    let number = list.next;
    list.next += 1;
    list.entries.insert(number, Lingering { fd, id, owner, unacknowledged, stalled_for: 0 });
    let is_full = list.entries.len() > list.most;
    drop(list);
    if is_full {
        release_one();
    }
    true
}

pub(super) fn count() -> usize {
    LIST.lock().entries.len()
}

/// True if the error was a lack of descriptors, and one has now been freed.
pub(super) fn makes_room_after(error: Errno) -> bool {
    matches!(error, Errno::MFILE | Errno::NFILE) && release_one()
}

/// Closes one that has finished since the last sweep, or else the oldest. False if there is none.
#[cold]
fn release_one() -> bool {
    let mut list = LIST.lock();
    let unswept = list.entries.range(list.first_unswept..).next();
    let finished = unswept.filter(|(_, entry)| raw::unacknowledged(&entry.fd) <= END_OF_STREAM);
    let number = finished.or(list.entries.first_key_value()).map(|(&number, _)| number);
    let Some(mut entry) = number.and_then(|number| list.entries.remove(&number)) else {
        return false;
    };
    drop(list);
    LET_GO.fetch_add(entry.goes_on(0).into(), Relaxed);
    true
}

/// Closes those that are done, `passed` after the last sweep. Returns what the others have yet to send.
pub(super) fn sweep(passed: u64) -> u64 {
    let _sweeping = SWEEPING.lock();
    let (most, end) = (allowance(), LIST.lock().next);
    let take_from = |first| LIST.lock().entries.extract_if(first..end, |_, _| true).next();
    let (mut first, mut left) = (0, 0);
    while let Some((number, mut entry)) = take_from(first) {
        first = number + 1;
        if entry.goes_on(passed) {
            left += entry.unacknowledged;
            LIST.lock().entries.insert(number, entry);
        }
    }
    let mut list = LIST.lock();
    (list.most, list.first_unswept) = (most, end);
    drop(list);
    // The limit may have been lowered.
    while count() > most && release_one() {}
    if let sockets @ 1.. = LET_GO.swap(0, Relaxed) {
        let what = "closed sockets are left to the kernel with data unsent";
        log::line(0, format!("socket-server: descriptors are short (ulimit -n), so {sockets} {what}."));
    }
    left
}

/// False if the peer can send no more.
pub(super) fn discard_input(fd: impl AsFd) -> bool {
    let mut buffer = [MaybeUninit::uninit(); READ_BYTES];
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
    fn goes_on(&mut self, passed: u64) -> bool {
        if !discard_input(&self.fd) {
            return false;
        }
        let before = std::mem::replace(&mut self.unacknowledged, raw::unacknowledged(&self.fd));
        self.stalled_for = if self.unacknowledged < before { 0 } else { self.stalled_for + passed };
        let bytes = self.unacknowledged.saturating_sub(END_OF_STREAM);
        let gives_up = self.stalled_for >= LONGEST_STALL_WHEN_CLOSED;
        if gives_up {
            log_reset(self.owner, self.id, &why_closed_socket_is_reset(), bytes);
            let _ = sockopt::set_socket_linger(&self.fd, Some(Duration::ZERO));
        }
        bytes > 0 && !gives_up
    }
}
