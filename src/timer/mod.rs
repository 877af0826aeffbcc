//! Timers. They cost nothing until one is due: the kernel is told only the next deadline.
//!
//! Protocol: a thread adds timers to its own shard, so independent services share no line.
//! - It reads the clock under the shard's lock, and a deadline is later than that reading. So a
//!   timer added after an expiry has passed the shard is not due in that expiry, and timers with
//!   one deadline fire together.
//! - They are sorted by their numbers, which is creation order. A number is the cheap clock, raised
//!   above the last of the shard and of the service in case two processors' counters differ.
//! - After adding, it reads `EARLIEST` and re-arms if it is sooner. An expiry resets `EARLIEST`
//!   before it counts and visits the shards in use, so either the expiry sees the timer or the
//!   adder sees the reset.

mod shard;

use crate::base::clock::{self, CENTISECOND, CheapClock, MICROSECOND, SECOND};
use crate::memory::Block;
use crate::service::message::{Origin, PTYPE_RESPONSE};
use crate::service::{Message, census, registry, send, stop_mail, stop_replies};
use crossbeam_utils::CachePadded;
use parking_lot::Mutex;
use rustix::time::{Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec};
use shard::{Due, Timer, TimerShard};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};

/// Guessed: one for each worker of a large machine. More threads than that share.
const MOST_SHARDS: usize = 64;
const NEVER: u64 = u64::MAX;
/// Millisecond deadlines are rounded up to this, so that close ones share a wake-up. It adds
/// 125 µs to the median lateness, an eighth of what is promised.
const FINE_GRID: u64 = 250 * MICROSECOND;
/// Timers that go into a mailbox under one lock. Guessed: a microsecond.
const FIRED_AT_ONCE: usize = 256;
const YEAR: u64 = 366 * 24 * 3600 * SECOND;
/// A fifth of what the clock can hold.
pub const MOST_SKIPPED_YEARS: u64 = 100;

static SHARDS: [CachePadded<Mutex<TimerShard>>; MOST_SHARDS] =
    [const { CachePadded::new(Mutex::new(TimerShard::new())) }; MOST_SHARDS];
static THREADS: AtomicUsize = AtomicUsize::new(0);
/// The earliest deadline, as uptime. Changed under `ARMING`.
static EARLIEST: CachePadded<AtomicU64> = CachePadded::new(AtomicU64::new(NEVER));
static ARMING: Mutex<()> = Mutex::new(());
/// Keeps one expiry's messages ahead of the next one's.
static EXPIRING: Mutex<()> = Mutex::new(());
static ALARM: OnceLock<OwnedFd> = OnceLock::new();

crate::base::machine::thread_word! {
    /// One more than the index of this thread's shard, or 0 before its first timer.
    OwnShard: u32
}

/// A descriptor that is readable while a timer is due. Without one, call [`expire`] regularly.
pub fn open_alarm() -> io::Result<BorrowedFd<'static>> {
    let flags = TimerfdFlags::CLOEXEC | TimerfdFlags::NONBLOCK;
    let alarm = rustix::time::timerfd_create(TimerfdClockId::Monotonic, flags)?;
    let alarm = ALARM.get_or_init(|| alarm);
    arm(NEVER);
    Ok(alarm.as_fd())
}

/// Answers `session` when the clock has ticked `centiseconds` more times. With none to wait for,
/// it answers now, and is false if there is no such service.
#[inline]
pub fn after_ticks(handle: u32, session: i32, centiseconds: i64) -> bool {
    let Ok(ticks @ 1..) = u64::try_from(centiseconds) else {
        return fire(handle, session);
    };
    follow_for_stop(handle, session, ticks.saturating_mul(CENTISECOND));
    add(handle, session, |cheap| (clock::now_at(cheap) + ticks).saturating_mul(CENTISECOND));
    true
}

/// Answers `session` once `span` nanoseconds have passed, and never sooner.
pub fn after(handle: u32, session: i32, span: u64) {
    if span == 0 {
        fire(handle, session);
    } else {
        follow_for_stop(handle, session, span);
        add(handle, session, |_| {
            clock::uptime().saturating_add(span).checked_next_multiple_of(FINE_GRID).unwrap_or(NEVER)
        });
    }
}

/// Moves the clock ahead, and fires the timers that it passes. False if that is too far.
pub fn fast_forward(centiseconds: u64) -> bool {
    let _expiring = EXPIRING.lock();
    let skipped = clock::skip(centiseconds, MOST_SKIPPED_YEARS * YEAR / CENTISECOND);
    // These timers are not late.
    fire_due(false);
    skipped
}

#[inline(always)]
fn follow_for_stop(handle: u32, session: i32, span: u64) {
    if let Some(hops) = stop_mail::hops() {
        stop_replies::note_timer(handle, session, span, hops);
    }
}

#[inline]
fn add(handle: u32, session: i32, deadline_at: impl FnOnce(u64) -> u64) {
    if OwnShard::get() == 0 {
        OwnShard::set((THREADS.fetch_add(1, SeqCst) % MOST_SHARDS) as u32 + 1);
    }
    let cheap_clock = CheapClock::get();
    let mut shard = SHARDS[OwnShard::get() as usize - 1].lock();
    let cheap = cheap_clock.now();
    let deadline = deadline_at(cheap);
    let number_from =
        |least| registry::candidate(handle).map_or(least, |context| context.number_timer(least));
    shard.add(deadline, handle, session, |least| number_from(least.max(cheap)));
    drop(shard);
    if deadline < EARLIEST.load(SeqCst) {
        arm(deadline);
    }
}

fn fire(handle: u32, session: i32) -> bool {
    send::post(handle, Message::sent(PTYPE_RESPONSE, 0, session, Block::NULL)).is_ok()
}

/// Brings the alarm forward to `deadline`, unless it is set sooner. Setting it also silences it.
#[cold]
fn arm(deadline: u64) {
    let _arming = ARMING.lock();
    let earliest = EARLIEST.fetch_min(deadline, Relaxed).min(deadline);
    if let Some(alarm) = ALARM.get() {
        // A wait of zero would turn the alarm off, and the kernel's range is limited.
        let wait = earliest.saturating_sub(clock::uptime()).clamp(1, YEAR);
        let once = Itimerspec {
            it_interval: Timespec::default(),
            it_value: Timespec { tv_sec: (wait / SECOND) as _, tv_nsec: (wait % SECOND) as _ },
        };
        rustix::time::timerfd_settime(alarm, TimerfdTimerFlags::empty(), &once)
            .expect("the timer descriptor was closed by other code");
    }
}

/// Whether [`expire`] has something to do.
#[inline]
pub fn is_due() -> bool {
    let earliest = EARLIEST.load(Relaxed);
    earliest != NEVER && earliest <= clock::uptime()
}

/// The alarm counts a span, so it is late if the clock has stepped ahead. Call this now and then.
pub fn check_alarm() {
    if is_due() {
        arm(NEVER);
    }
}

/// Sends the messages of the timers that are due, in deadline and then creation order.
pub fn expire() {
    let _expiring = EXPIRING.lock();
    fire_due(census::is_on());
}

/// The same, unless another thread is at it. The alarm then stays readable.
pub fn try_expire() -> bool {
    EXPIRING.try_lock().inspect(|_| fire_due(census::is_on())).is_some()
}

fn fire_due(measured: bool) {
    let arming = ARMING.lock();
    EARLIEST.store(NEVER, SeqCst);
    drop(arming);
    let now = clock::uptime();
    let mut due = Due::default();
    let in_use = &SHARDS[..THREADS.load(SeqCst).min(MOST_SHARDS)];
    arm(in_use.iter().filter_map(|shard| shard.lock().move_due(now, &mut due)).min().unwrap_or(NEVER));
    let origin = if measured { Origin::Timer } else { Origin::Service };
    for (deadline, timers) in due.into_order() {
        let stamp = if measured { census::stamp(deadline.wrapping_sub(clock::skipped())) } else { 0 };
        let message =
            |timer: &Timer| Message::made_by(origin, PTYPE_RESPONSE, timer.session).with_stamp(stamp);
        for run in timers.chunks(FIRED_AT_ONCE).flat_map(|some| some.chunk_by(|a, b| a.handle == b.handle)) {
            send::post_all(run[0].handle, run.iter().map(message));
        }
    }
}
