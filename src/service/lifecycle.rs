//! Launch, exit, and the end of the node.

use super::context::{Details, STOPPING};
use super::dispatch::{self, apply, discard};
use super::message::{Origin, PTYPE_CLIENT, PTYPE_ERROR, PTYPE_TEXT};
use super::registry::{self, Held, Refusal, Removed};
use super::{Context, Message, census, log, module, names, send, socket_event, stop, stop_mail};
use crate::base::dialect::{self, SKYNET_DIALECT_SESSIONLESS_BOUNCE};
use crate::base::fifo::Chain;
use crate::base::machine::thread_word;
use crate::base::text::join;
use crate::memory::{Block, lua_bytes};
use parking_lot::Mutex;
use std::ffi::CStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

/// The service that the MONITOR command has named, which is told of each exit, or 0.
pub static EXIT_OBSERVER: AtomicU32 = AtomicU32::new(0);
/// The node's own main thread dismisses the logger, after it has had the last word.
pub static KEEP_LOGGER: AtomicBool = AtomicBool::new(false);
/// The services that were there when the node began to end.
static LAST_SERVICES: Mutex<Vec<&'static Context>> = Mutex::new(Vec::new());

thread_word! {
    /// The service whose `_init` or `_release` this thread is in.
    pub Entered: Option<&'static Context>
}

/// Lets reports name the service, and not only the one that launched or killed it.
fn inside<R>(context: &'static Context, call: impl FnOnce() -> R) -> R {
    let enter = |context| {
        Entered::set(context);
        dispatch::current_status().inspect(|status| status.entered.store(context));
    };
    let outer = Entered::get();
    enter(Some(context));
    let result = context.counting_lua(call);
    enter(outer);
    result
}

pub struct Launched {
    pub handle: u32,
    /// `None` if the service exited during its `_init`.
    pub context: Option<&'static Context>,
}

/// Creates and initialises a service on this thread.
pub fn launch(name: &[u8], argument: Option<&CStr>) -> Option<Launched> {
    let failed = |source, cause| log::line(source, join!("error: launch ", name, " FAILED", cause));
    let module = module::query(name)?;
    let (instance, lua_bytes) = lua_bytes::measure(|| module.create());
    let instance = Arc::new(instance?);
    let text = argument.unwrap_or_default().to_bytes();
    let details = Details {
        module: Some(module),
        instance: Some(instance.clone()),
        argument: text.into(),
        ..Details::default()
    };
    let context = match registry::enrol(details) {
        Ok(context) => context,
        Err(refusal) => {
            drop(instance);
            failed(
                0,
                match refusal {
                    Refusal::NodeEnding => " (the node is ending)",
                    Refusal::NoHandleLeft => " (every handle is in use)",
                },
            );
            return None;
        }
    };
    context.add_lua_bytes(lua_bytes);
    let handle = context.handle();
    let started = inside(context, move || instance.init(context, argument)) == 0;
    if started {
        log::milestone(handle, [b"LAUNCH ", name, b" ", text]);
    } else {
        failed(handle, "");
        retire(handle);
        // A KILL may have taken the handle and not yet closed the mailbox. Our turn still holds it.
        context.mailbox.close(handle);
    }
    let alive = !context.is_retired();
    apply(context, context.mailbox.end_turn(Chain::default()));
    started.then_some(Launched { handle, context: alive.then_some(context) })
}

/// EXIT and KILL: tells the exit observer, then retires the handle.
pub fn exit(handle: u32) {
    match EXIT_OBSERVER.load(Relaxed) {
        0 => {}
        observer => drop(send::send(observer, Message::sent(PTYPE_CLIENT, handle, 0, Block::NULL))),
    }
    retire(handle);
}

/// Takes a handle and its names away. False if it was not in use.
pub fn retire(handle: u32) -> bool {
    let Some(removed) = registry::remove(handle) else {
        return false;
    };
    names::remove_all(handle);
    match removed {
        Removed::Alias(context) => drop(release(context)),
        Removed::Service(context) => {
            context.mailbox.close(handle).inspect(|&action| apply(context, action));
        }
    }
    true
}

pub fn retire_all() {
    // A service's `_release` may launch another.
    while registry::handles().into_iter().filter(|&handle| retire(handle)).count() > 0 {}
}

/// Refuses further launches and retires every service: the logger last, once it has read all.
pub fn abort() {
    for handle in close() {
        retire(handle);
    }
    dismiss_logger_if_last(registry::living());
}

/// The same, but each service is released only when its reference is dropped.
pub fn retire_and_hold_all() -> Vec<Held> {
    close().into_iter().filter_map(|handle| (registry::grab(handle), retire(handle)).0).collect()
}

/// Returns every handle but the logger's.
fn close() -> Vec<u32> {
    registry::close();
    let mut handles = registry::handles();
    handles.retain(|&handle| Some(handle) != log::logger());
    let running = dispatch::workers().iter().filter_map(|worker| Some(worker.activity()?.context));
    let exited = running.filter(|context| context.is_retired());
    LAST_SERVICES.lock().extend(handles.iter().copied().filter_map(registry::peek).chain(exited));
    handles
}

/// In a node that is ending, the services whose `_release` has not returned.
pub fn unreleased() -> Vec<&'static Context> {
    let mut services = LAST_SERVICES.lock().clone();
    services.retain(|context| context.is_service() && !context.reserved.load(Relaxed));
    services
}

fn dismiss_logger_if_last(living: usize) {
    if living == 1 && !KEEP_LOGGER.load(Relaxed) {
        dismiss_logger();
    }
}

/// The logger exits when it has read what is in its mailbox now.
pub fn dismiss_logger() {
    let farewell = Message::made_by(Origin::Farewell, PTYPE_TEXT, 0);
    // A logger that is already gone needs no farewell.
    let _ = send::post(log::logger().unwrap_or(0), farewell);
}

pub fn hold(context: &Context) {
    context.mailbox.hold();
}

/// Gives up a reference. False if that was the last, and the service is now cleaned up.
pub fn release(context: &'static Context) -> bool {
    let action = context.mailbox.release();
    action.inspect(|&action| apply(context, action));
    action != Some(crate::sched::Action::CleanUp)
}

/// Takes a reference that does not keep the node alive.
pub fn reserve(context: &Context) {
    hold(context);
    if context.is_service() && !context.reserved.swap(true, Relaxed) {
        count_down(None);
    }
}

fn count_down(dead: Option<&'static Context>) {
    registry::count_down(dead).into_iter().for_each(dismiss_logger_if_last);
}

/// Runs once, on whichever thread dropped the last reference.
#[cold]
pub(super) fn clean_up(context: &'static Context) {
    let instance = context.details.lock().instance.take();
    let release = || inside(context, || drop(instance));
    // Its finalizers may save too.
    if context.is(STOPPING) {
        stop_mail::originate(release)
    } else {
        release()
    }
    let mut details = std::mem::take(&mut *context.details.lock());
    if census::is_on() {
        census::harvest(context, &mut details);
    }
    if context.reports_exit.load(Relaxed) {
        socket_event::report_exit();
    }
    let mut mail = context.mailbox.drain();
    while let Some(message) = mail.pop() {
        if context.leave_mailbox(&message) {
            bounce(context.handle(), message);
        }
    }
    if context.awaited.load(Relaxed) {
        stop::forget(context.handle());
    }
    if details.module.is_some() && !context.reserved.load(Relaxed) {
        count_down(Some(context));
    } else {
        registry::recycle(context);
    }
}

fn bounce(dead: u32, message: Message) {
    if message.ptype == PTYPE_TEXT && log::logger() == Some(dead) {
        log::undeliverable(&message);
    }
    let session = if dialect::has(SKYNET_DIALECT_SESSIONLESS_BOUNCE) { 0 } else { message.session };
    let (source, stamp) = (message.source, stop_mail::note_bounce(&message));
    discard(message);
    send::send(source, Message::empty(PTYPE_ERROR, dead, session).with_stamp(stamp));
}
