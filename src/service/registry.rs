//! Handles: which context answers to which number, and how many services are alive.

use super::context::Details;
use super::{Context, lifecycle};
use crate::base::directory::{Directory, Editor};
use parking_lot::{Condvar, Mutex};
use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

/// The bits of a handle that number a service within its node.
pub const HANDLE_MASK: u32 = 0xffffff;
/// The bits above name the node: its harbor.
pub const HANDLE_REMOTE_SHIFT: u32 = 24;

static DIRECTORY: Directory<Context> = Directory::new();
static TABLE: Mutex<HandleTable> = Mutex::new(HandleTable {
    editor: Editor::new(HANDLE_MASK),
    aliases: BTreeMap::new(),
    living: 0,
    closed: false,
});
static ENDING: Condvar = Condvar::new();
static HAS_ALIASES: AtomicBool = AtomicBool::new(false);
/// This node's harbor, shifted into place.
static HARBOR: AtomicU32 = AtomicU32::new(0);

struct HandleTable {
    editor: Editor<Context>,
    /// Second handles, from `skynet_handle_register`. Each owns one reference.
    aliases: BTreeMap<u32, &'static Context>,
    living: usize,
    /// The node is ending: no more launches.
    closed: bool,
}

/// A counted reference, which keeps a service from being cleaned up.
pub struct Held(&'static Context);

impl Held {
    /// The reference passes to the caller, who gives it up with [`lifecycle::release`].
    pub fn leak(self) -> &'static Context {
        std::mem::ManuallyDrop::new(self).0
    }

    pub fn context(&self) -> &'static Context {
        self.0
    }
}

impl Deref for Held {
    type Target = Context;

    fn deref(&self) -> &Context {
        self.0
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        lifecycle::release(self.0);
    }
}

pub fn set_harbor(harbor: u8) {
    HARBOR.store(u32::from(harbor) << HANDLE_REMOTE_SHIFT, Relaxed);
}

fn local_handle(number: u32) -> u32 {
    number | HARBOR.load(Relaxed)
}

#[inline(always)]
pub fn is_remote(handle: u32) -> bool {
    let harbor = handle & !HANDLE_MASK;
    harbor != 0 && harbor != HARBOR.load(Relaxed)
}

/// The context that has this handle, if any does. Its mailbox has the last word.
#[inline(always)]
pub fn candidate(handle: u32) -> Option<&'static Context> {
    DIRECTORY.candidate(handle)
}

/// The service with this handle, without a reference: good only for figures and flags.
pub fn peek(handle: u32) -> Option<&'static Context> {
    candidate(handle).filter(|context| context.handle() == handle)
}

pub fn grab(handle: u32) -> Option<Held> {
    let context = candidate(handle)?;
    if context.mailbox.hold_at(handle) {
        return Some(Held(context));
    }
    grab_alias(handle)
}

pub(super) fn grab_alias(handle: u32) -> Option<Held> {
    if !HAS_ALIASES.load(Relaxed) {
        return None;
    }
    let table = TABLE.lock();
    let context = table.aliases.get(&handle)?;
    context.mailbox.hold();
    Some(Held(context))
}

pub(super) enum Refusal {
    NodeEnding,
    NoHandleLeft,
}

/// Gives a new service its handle. It is reachable at once, and inside its first turn.
pub(super) fn enrol(details: Details) -> Result<&'static Context, Refusal> {
    let mut table = TABLE.lock();
    if table.closed {
        return Err(Refusal::NodeEnding);
    }
    let context = table.editor.obtain();
    let Some(number) = table.editor.insert(&DIRECTORY, context) else {
        table.editor.recycle(context);
        return Err(Refusal::NoHandleLeft);
    };
    context.reset(local_handle(number), details);
    context.mailbox.open(context.handle());
    table.living += 1;
    Ok(context)
}

/// A context with no service and no place in the directory, inside its first turn.
pub(super) fn unlisted(handle: u32) -> &'static Context {
    let context = TABLE.lock().editor.obtain();
    context.reset(handle, Details::default());
    context.mailbox.open(UNLISTED);
    context
}

/// The mailbox address of an unlisted context. No handle has all its low bits clear.
pub(super) const UNLISTED: u32 = !HANDLE_MASK;

/// Gives a context a second handle, which takes over one of the caller's references.
pub fn add_alias(context: &'static Context) -> Option<u32> {
    let mut table = TABLE.lock();
    let handle = local_handle(table.editor.insert(&DIRECTORY, context)?);
    table.aliases.insert(handle, context);
    HAS_ALIASES.store(true, Relaxed);
    Some(handle)
}

pub(super) enum Removed {
    Service(&'static Context),
    Alias(&'static Context),
}

/// Of several racing callers, one gets the context.
pub(super) fn remove(handle: u32) -> Option<Removed> {
    if handle != local_handle(handle & HANDLE_MASK) {
        return None;
    }
    let mut table = TABLE.lock();
    let context = table.editor.remove(&DIRECTORY, handle & HANDLE_MASK)?;
    Some(table.aliases.remove(&handle).map_or_else(
        || {
            // Under the lock, because the context may be reused as soon as it is released.
            context.mark_retired();
            Removed::Service(context)
        },
        Removed::Alias,
    ))
}

pub(super) fn recycle(context: &'static Context) {
    TABLE.lock().editor.recycle(context);
}

/// One service fewer keeps the node alive; `dead` is recycled under the same lock. Returns how many
/// are left, if the node is ending.
pub(super) fn count_down(dead: Option<&'static Context>) -> Option<usize> {
    let mut table = TABLE.lock();
    dead.inspect(|context| table.editor.recycle(context));
    table.living -= 1;
    let (living, closed) = (table.living, table.closed);
    drop(table);
    if living == 0 {
        ENDING.notify_all();
    }
    closed.then_some(living)
}

pub fn living() -> usize {
    TABLE.lock().living
}

/// In rising order.
pub fn handles() -> Vec<u32> {
    let mut handles: Vec<_> = TABLE.lock().editor.numbers().map(local_handle).collect();
    handles.sort_unstable();
    handles
}

pub(super) fn close() {
    TABLE.lock().closed = true;
    ENDING.notify_all();
}

pub fn is_closed() -> bool {
    TABLE.lock().closed
}

/// Blocks until the node is told to end, or has no service left.
pub fn wait_for_the_end() {
    ENDING.wait_while(&mut TABLE.lock(), |table| !table.closed && table.living > 0);
}
