//! Finding out when a service has read what is in its mailbox now.
//!
//! A bookmark is a message that no callback sees. Whoever takes it out of the mailbox, to read or
//! to bounce it, strikes it off a list.

use super::message::{Origin, PTYPE_TEXT};
use super::{Context, Message, registry, send};
use parking_lot::Mutex;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

/// Each one's service, by its number.
static PENDING: Mutex<BTreeMap<i32, u32>> = Mutex::new(BTreeMap::new());

/// It holds no reference, so its owner never ends up running a service's `_release`.
pub struct Bookmark {
    pub context: &'static Context,
    number: i32,
}

impl Bookmark {
    /// `None` if there is no such service.
    pub fn place(handle: u32) -> Option<Self> {
        static PLACED: AtomicI32 = AtomicI32::new(0);
        let (context, number) = (registry::peek(handle)?, PLACED.fetch_add(1, Relaxed).wrapping_add(1));
        let message = Message::made_by(Origin::Bookmark, PTYPE_TEXT, number);
        PENDING.lock().insert(number, handle);
        send::post(handle, message).inspect_err(pass).ok().map(|()| Self { context, number })
    }

    pub fn is_passed(&self) -> bool {
        !PENDING.lock().contains_key(&self.number)
    }

    pub fn unread(&self) -> usize {
        unread(&[self.context])
    }
}

/// Messages that are waiting for these services, besides bookmarks.
pub fn unread(services: &[&Context]) -> usize {
    let handles: BTreeSet<_> = services.iter().map(|service| service.handle()).collect();
    let bookmarks = PENDING.lock().values().filter(|handle| handles.contains(handle)).count();
    services.iter().map(|service| service.waiting_messages()).sum::<usize>().saturating_sub(bookmarks)
}

pub(super) fn pass(bookmark: &Message) {
    PENDING.lock().remove(&bookmark.session);
}
