//! The thread that looks after sockets for which no event will come: those whose peer takes
//! nothing, and those that nobody reads. It sleeps while there are none.
//!
//! Protocol: a socket's `swept` flag, under its lock, says whether its id is in `LISTED` or in the
//! sweeper's hands. Whoever lists one unparks the sweeper, which parks only after finding none.
//!
//! The rules for those sockets go by the time that the sweeper has watched them, not by the clock.

use super::socket::Socket;
use super::{linger, table};
use crate::base::clock;
use crate::memory::{CurrentHandle, SOCKET_THREAD, heap};
use parking_lot::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, Thread};
use std::time::Duration;

/// A tenth of the shortest span that it measures.
const INTERVAL: Duration = Duration::from_millis(500);
/// A longer gap between looks means that the process was stopped or that the clock jumped, which is
/// no peer's fault. Guessed: a sweep takes less than the interval.
const LONGEST_GAP: u64 = 2 * INTERVAL.as_nanos() as u64;

struct Listed {
    ids: Vec<i32>,
    sweeper: Option<Thread>,
}

static LISTED: Mutex<Listed> = Mutex::new(Listed { ids: Vec::new(), sweeper: None });

static PORT_OWNER_EXITED: AtomicBool = AtomicBool::new(false);

/// Listeners and UDP sockets are listed only when their owner is dead, so that an idle node sleeps.
pub(super) fn look_for_stray_ports() {
    PORT_OWNER_EXITED.store(true, SeqCst);
    list(None);
}

/// Has a socket looked at until it no longer asks for that, and with it those that linger.
pub(super) fn list(id: Option<i32>) {
    let mut listed = LISTED.lock();
    listed.ids.extend(id);
    match &listed.sweeper {
        Some(sweeper) => sweeper.unpark(),
        // After a failure, the next call tries again.
        None => {
            let spawned = thread::Builder::new().name("skynet-sweeper".into()).spawn(sweep);
            listed.sweeper = spawned.ok().map(|sweeper| sweeper.thread().clone());
        }
    }
}

fn sweep() {
    CurrentHandle::set(SOCKET_THREAD);
    let (mut ids, mut looked_at) = (Vec::new(), clock::real_uptime());
    loop {
        heap::trim();
        thread::sleep(INTERVAL);
        let now = clock::real_uptime();
        let passed = now.saturating_sub(std::mem::replace(&mut looked_at, now)).min(LONGEST_GAP);
        if PORT_OWNER_EXITED.swap(false, SeqCst) {
            table::ids().into_iter().for_each(|id| _ = table::with(id, Socket::watch_owner_of_port));
        }
        let new = std::mem::take(&mut LISTED.lock().ids);
        ids.extend(new);
        ids.retain(|&id| table::with(id, |socket| socket.sweep(passed)) == Some(true));
        if linger::sweep(passed) == 0 && ids.is_empty() {
            ids = Vec::new();
            heap::trim();
            thread::park();
        }
    }
}
