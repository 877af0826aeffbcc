//! The one epoll instance, level-triggered.
//!
//! Protocol: one thread at a time collects events into a list, and only while that is empty. Any
//! thread takes one from it and serves that socket under the socket's lock. An event may therefore be
//! stale, or be collected again while it is served, which `Socket::on_ready` allows for.

use crate::base::os;
use crate::base::text::{complain, join};
use parking_lot::Mutex;
use rustix::event::epoll::{self, EventData, EventFlags};
use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};
use rustix::io::{self, Errno};
use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Events taken in one call. Guessed: about a millisecond of reads.
const EVENTS: usize = 256;
/// Socket ids are below these.
const INTERRUPT: u64 = u64::MAX;
const ALARM: u64 = u64::MAX - 1;

struct Poller {
    epoll: OwnedFd,
    interrupt: OwnedFd,
    ready: Mutex<VecDeque<(u64, EventFlags)>>,
}

/// Mirrors whether the list has any, so that looking writes nothing.
static HAS_COLLECTED: AtomicBool = AtomicBool::new(false);

static POLLER: LazyLock<Poller> = LazyLock::new(|| {
    let open = || -> io::Result<Poller> {
        let epoll = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        let interrupt = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
        // Edge-triggered, so each write wakes the poller and nobody has to read it.
        epoll::add(&epoll, &interrupt, EventData::new_u64(INTERRUPT), EventFlags::IN | EventFlags::ET)?;
        let ready = Mutex::new(VecDeque::with_capacity(EVENTS));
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

/// Watches one descriptor that is not a socket. [`next_event`] says when it is readable.
pub fn watch_alarm(fd: BorrowedFd) -> io::Result<()> {
    epoll::add(&POLLER.epoll, fd, EventData::new_u64(ALARM), EventFlags::IN)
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

/// Everything, if the kernel cannot say.
pub(super) fn ready_now(fd: impl AsFd) -> EventFlags {
    let mut asked = [PollFd::new(&fd, PollFlags::IN | PollFlags::OUT)];
    match poll(&mut asked, Some(&Timespec::default())).map(|_| asked[0].revents()) {
        // The two sets of flags have the same values.
        Ok(flags) if !flags.contains(PollFlags::NVAL) => EventFlags::from_bits_truncate(flags.bits() as u32),
        _ => EventFlags::all(),
    }
}

/// Collects what is ready, waiting for at most `timeout`, unless some is left from before.
pub fn collect(timeout: Option<&Timespec>) {
    if has_collected() {
        return;
    }
    match epoll::wait(&POLLER.epoll, &mut [MaybeUninit::uninit(); EVENTS], timeout) {
        Ok(([], _)) | Err(Errno::INTR) => {}
        Ok((events, _)) => {
            let events = events.iter().map(|event| (event.data.u64(), event.flags));
            let mut ready = POLLER.ready.lock();
            ready.extend(events.filter(|event| event.0 != INTERRUPT));
            HAS_COLLECTED.store(!ready.is_empty(), Relaxed);
        }
        Err(error) => lost(error),
    }
}

pub fn has_collected() -> bool {
    HAS_COLLECTED.load(Relaxed)
}

pub enum Event {
    Alarm,
    Socket(i32, EventFlags),
}

/// Takes one that has been collected.
pub fn next_event() -> Option<Event> {
    let mut ready = POLLER.ready.lock();
    let event = ready.pop_front();
    if ready.is_empty() {
        HAS_COLLECTED.store(false, Relaxed);
    }
    event.map(|(id, flags)| if id == ALARM { Event::Alarm } else { Event::Socket(id as i32, flags) })
}

/// Ends the current or the next [`collect`].
pub fn interrupt() {
    if let Err(error) = io::write(&POLLER.interrupt, &1u64.to_ne_bytes()) {
        lost(error);
    }
}
