//! Holding a service between messages, at no cost to a worker. The protocol is the mailbox's bars.

use super::{Context, dispatch, registry};
use crate::memory::CurrentHandle;

/// The service reads no further message until this is dropped. It can still be killed.
pub struct Hold {
    context: &'static Context,
    pub handle: u32,
}

impl Hold {
    /// `None` unless this thread is in that service's turn.
    pub fn after_this_message(handle: u32) -> Option<Self> {
        let context = registry::peek(handle).filter(|_| CurrentHandle::get() == handle)?;
        context.mailbox.bar(handle).then(|| {
            context.cut_turn_short();
            Self { context, handle }
        })
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        dispatch::apply(self.context, self.context.mailbox.lift_bar(self.handle));
    }
}
