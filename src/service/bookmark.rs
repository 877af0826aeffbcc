//! Finding out when a service has read what is in its mailbox now.
//!
//! A bookmark is a message that no callback sees. Whoever takes it out of the mailbox, to read or
//! to bounce it, strikes it off a list.

use super::message::{Origin, PTYPE_TEXT};
use super::{Context, Message, registry, send};
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

static PENDING: Mutex<BTreeSet<i32>> = Mutex::new(BTreeSet::new());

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
        let message = Message { origin: Origin::Bookmark, ..Message::empty(PTYPE_TEXT, 0, number) };
        PENDING.lock().insert(number);
        send::post(handle, message).inspect_err(pass).ok().map(|()| Self { context, number })
    }

    pub fn is_passed(&self) -> bool {
        !PENDING.lock().contains(&self.number)
    }

    /// Messages that are waiting, besides the bookmark.
    pub fn unread(&self) -> usize {
        self.context.waiting_messages().saturating_sub(1)
    }
}

pub(super) fn pass(bookmark: &Message) {
    PENDING.lock().remove(&bookmark.session);
}
