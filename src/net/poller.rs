//! The one epoll instance, level-triggered, and the loop that acts on what it reports.

use super::table;
use crate::base::os;
use crate::base::text::{complain, join};
use parking_lot::Mutex;
use rustix::event::epoll::{self, EventData, EventFlags};
use rustix::event::{EventfdFlags, Timespec, eventfd};
use rustix::io::{self, Errno};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::LazyLock;

/// Events taken in one call. Guessed: about a millisecond of reads.
const EVENTS: usize = 256;
/// Socket ids are below these.
const INTERRUPT: u64 = u64::MAX;
const GUEST: u64 = u64::MAX - 1;

struct Poller {
    epoll: OwnedFd,
    interrupt: OwnedFd,
    ready: Mutex<Vec<(u64, EventFlags)>>,
}

static POLLER: LazyLock<Poller> = LazyLock::new(|| {
    let open = || -> io::Result<Poller> {
        let epoll = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        let interrupt = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
        // Edge-triggered, so each write wakes the poller and nobody has to read it.
        epoll::add(&epoll, &interrupt, EventData::new_u64(INTERRUPT), EventFlags::IN | EventFlags::ET)?;
        let ready = Mutex::new(Vec::with_capacity(EVENTS));
        Ok(Poller { epoll, interrupt, ready })
    };
    open().unwrap_or_else(|error| {
        complain(join!("Can't create the socket poller : ", os::describe(error)));
        std::process::exit(1)
    })
});

/// Other code has closed one of the core's descriptors. Carrying on would spin or hang.
fn lost(error: Errno) -> ! {
    let cause = os::describe(error);
    complain(join!(
        "fatal: the socket poller failed (",
        cause,
        "); did a module close a descriptor it does not own?"
    ));
    std::process::abort()
}

pub fn open() {
    LazyLock::force(&POLLER);
}

/// Watches one descriptor that is not a socket. [`deliver`] says when it is readable.
pub fn watch_guest(fd: BorrowedFd) -> io::Result<()> {
    epoll::add(&POLLER.epoll, fd, EventData::new_u64(GUEST), EventFlags::IN)
}

/// Changes what is reported for a socket. `None` is not watched at all; an empty set still
/// reports errors and hang-ups.
pub(super) fn change(
    fd: impl AsFd,
    id: i32,
    from: Option<EventFlags>,
    to: Option<EventFlags>,
) -> io::Result<()> {
    let data = EventData::new_u64(id as u64);
    match (from, to) {
        (None, None) => Ok(()),
        (None, Some(flags)) => epoll::add(&POLLER.epoll, fd, data, flags),
        (Some(_), Some(flags)) => epoll::modify(&POLLER.epoll, fd, data, flags),
        (Some(_), None) => epoll::delete(&POLLER.epoll, fd),
    }
}

/// Collects what is ready, waiting for at most `timeout`, and says whether there is any.
pub fn wait(timeout: Option<&Timespec>) -> bool {
    match epoll::wait(&POLLER.epoll, &mut [MaybeUninit::uninit(); EVENTS], timeout) {
        Ok(([], _)) | Err(Errno::INTR) => false,
        Ok((events, _)) => {
            POLLER.ready.lock().extend(events.iter().map(|event| (event.data.u64(), event.flags)));
            true
        }
        Err(error) => lost(error),
    }
}

/// Acts on what [`wait`] collected. True if the guest descriptor was among it.
pub fn deliver() -> bool {
    let mut guest = false;
    for (token, flags) in POLLER.ready.lock().drain(..) {
        match token {
            INTERRUPT => {}
            GUEST => guest = true,
            id => drop(table::with(id as i32, |socket| socket.on_ready(flags))),
        }
    }
    guest
}

/// Ends the current or the next [`wait`].
pub fn interrupt() {
    if let Err(error) = io::write(&POLLER.interrupt, &1u64.to_ne_bytes()) {
        lost(error);
    }
}
