//! Looking at services from outside, for reports. Nothing here takes a reference, so a reporting
//! thread never ends up running a service's `_release`.

use super::context::Details;
use super::kind::Kind;
use super::module::Module;
use super::{Context, registry};
use crate::base::clock::{self, MICROSECOND};
use crate::base::text::join;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

/// Set if figures are being collected. It is told how late each timer reaches its callback, in
/// nanoseconds.
static ON_TIMER: OnceLock<Box<dyn Fn(u64) + Send + Sync>> = OnceLock::new();

pub fn begin(on_timer: impl Fn(u64) + Send + Sync + 'static) {
    ON_TIMER.get_or_init(|| Box::new(on_timer));
}

pub fn is_on() -> bool {
    ON_TIMER.get().is_some()
}

/// An uptime in the 32 bits that a message has to spare. It wraps after 71 minutes.
pub fn stamp(uptime: u64) -> u32 {
    (uptime / MICROSECOND) as u32
}

pub(super) fn timer_arrives(due: u32) {
    ON_TIMER
        .get()
        .inspect(|report| report(u64::from(stamp(clock::real_uptime()).wrapping_sub(due)) * MICROSECOND));
}

pub struct Sample {
    pub handle: u32,
    pub kind: &'static Kind,
    pub waiting: usize,
    pub socket_backlog: usize,
    pub lua_bytes: usize,
    /// Since the last harvest.
    pub messages: u64,
    pub cpu: u64,
}

/// Adds what a service has done since the last call to its kind, so a kind's totals only rise.
pub(super) fn harvest(context: &Context, details: &mut Details) -> Option<(&'static Kind, u64, u64)> {
    let kind = details.kind()?;
    let now = (context.dispatched_messages(), context.cpu_nanoseconds());
    let before = std::mem::replace(&mut details.harvested, now);
    let (messages, cpu) = (now.0 - before.0, now.1 - before.1);
    kind.messages.fetch_add(messages, Relaxed);
    kind.cpu.fetch_add(cpu, Relaxed);
    Some((kind, messages, cpu))
}

/// Harvests every service.
pub fn take() -> Vec<Sample> {
    let sample = |handle| {
        let context = registry::candidate(handle)?;
        let mut details = context.details.lock();
        let (kind, messages, cpu) =
            (context.handle() == handle).then(|| harvest(context, &mut details))??;
        drop(details);
        let (waiting, socket_backlog) = (context.waiting_messages(), context.socket_backlog.load(Relaxed));
        Some(Sample { handle, kind, waiting, socket_backlog, lua_bytes: context.lua_bytes(), messages, cpu })
    };
    registry::handles().into_iter().filter_map(sample).collect()
}

impl Details {
    /// In parts.
    fn launch_line(&self) -> [&[u8]; 3] {
        let module = self.module.and_then(Module::name).unwrap_or_default().to_bytes();
        [module, if self.argument.is_empty() { b"" } else { b" " }, &self.argument]
    }

    fn kind(&mut self) -> Option<&'static Kind> {
        let module = self.module?;
        Some(
            self.kind.get_or_insert_with(|| {
                Kind::of(module.name().unwrap_or_default().to_bytes(), &self.argument)
            }),
        )
    }
}

impl Context {
    /// The handle, with the module and arguments that it was launched with.
    pub fn describe(&self) -> Vec<u8> {
        let address = format!(":{:08x}", self.handle());
        join!(address, " (", self.details.lock().launch_line().concat(), ")")
    }

    /// Neither waits nor allocates, for a crash report. It does nothing if the line is being changed.
    pub fn try_launch_line(&self, read: impl FnOnce([&[u8]; 3])) {
        self.details.try_lock().inspect(|details| read(details.launch_line()));
    }

    pub fn kind(&self) -> Option<&'static Kind> {
        self.details.lock().kind()
    }
}
