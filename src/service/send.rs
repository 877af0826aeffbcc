//! Getting a message into a mailbox, here or on another node.

use super::dispatch::apply;
use super::harbor::{self, Remote};
use super::{Context, Message, log, names, registry};
use crate::base::text::{join, leading_integer};

/// Into a local mailbox. The message comes back if no such service is alive.
#[inline(always)]
pub fn post(handle: u32, message: Message) -> Result<(), Message> {
    let Some(context) = registry::candidate(handle) else {
        return Err(message);
    };
    match context.mailbox.push(handle, message) {
        Ok(action) => apply(context, action),
        Err(message) => return post_to_alias(handle, message.spill()).map_err(Message::spill),
    }
    Ok(())
}

/// The same for several, which are dropped if there is no such service.
#[inline(always)]
pub fn post_all(handle: u32, messages: impl Iterator<Item = Message>) {
    if let Some(context) = registry::candidate(handle) {
        match context.mailbox.push_all(handle, messages) {
            Ok(action) => apply(context, action),
            Err(messages) => messages.for_each(|message| drop(post_to_alias(handle, message))),
        }
    }
}

#[cold]
fn post_to_alias(handle: u32, message: Message) -> Result<(), Message> {
    match registry::grab_alias(handle) {
        Some(held) => post(held.handle(), message),
        None => Err(message),
    }
}

/// Into the mailbox of a context that the caller has a reference to.
pub fn post_held(context: &'static Context, message: Message) {
    apply(context, context.mailbox.push_held(message));
}

/// To a handle on any node. False if the message was refused, and freed.
#[inline(always)]
pub fn send(destination: u32, message: Message) -> bool {
    if registry::is_remote(destination) {
        return harbor::forward(Remote::Handle(destination), message.spill());
    }
    post(destination, message).is_ok()
}

/// An address as services write it.
pub enum Address<'a> {
    /// `:hex`
    Handle(u32),
    /// `.name`, without the dot.
    Local(&'a [u8]),
    Global(&'a [u8]),
}

impl<'a> Address<'a> {
    #[inline]
    pub fn parse(text: &'a [u8]) -> Self {
        match text {
            [b':', hex @ ..] => Self::Handle(leading_integer(hex, 16).0 as u32),
            [b'.', name @ ..] => Self::Local(name),
            name => Self::Global(name),
        }
    }

    /// A global name cannot be resolved here; `source` then logs it between the two texts.
    pub fn resolve(self, source: u32, complaint: [&str; 2]) -> Option<u32> {
        match self {
            Self::Handle(handle) => (handle != 0).then_some(handle),
            Self::Local(name) => names::find(name),
            Self::Global(name) => {
                log::line(source, join!(complaint[0], name, complaint[1]));
                None
            }
        }
    }
}
