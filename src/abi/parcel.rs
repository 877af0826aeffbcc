//! From the arguments of `skynet_send` and `skynet_sendname` to a message, or to their failure.

use super::skynet::{PTYPE_TAG_ALLOCSESSION, PTYPE_TAG_DONTCOPY};
use super::skynet_mq::LARGEST_MESSAGE;
use crate::base::text::join;
use crate::memory::Block;
use crate::service::harbor::{self, Remote};
use crate::service::{Context, Message, log, send, stop_mail};
use std::ffi::{c_int, c_void};
use std::ptr;

pub const FAILED: c_int = -1;
const TOO_LARGE: c_int = -2;

pub struct Parcel {
    context: Option<&'static Context>,
    source: u32,
    flags: c_int,
    session: c_int,
    /// What the caller has given up, which is freed on every failure.
    given: Block,
    borrowed: *const u8,
}

impl Parcel {
    #[inline(always)]
    pub unsafe fn new(
        context: *mut Context,
        source: u32,
        flags: c_int,
        session: c_int,
        data: *mut c_void,
        size: usize,
    ) -> Self {
        let (given, borrowed) = match flags & PTYPE_TAG_DONTCOPY {
            0 => (ptr::null_mut(), data),
            _ => (data, ptr::null_mut()),
        };
        // SAFETY: the rule at the top of this folder; with that flag, `data` is a block for us.
        let (context, given) = unsafe { (context.as_ref(), Block::from_raw(given, size)) };
        Self { context, source, flags, session, given, borrowed: borrowed.cast() }
    }

    /// The message, or the call's result. `describe` names the destination for a log line.
    #[inline(always)]
    fn into_message(self, describe: impl FnOnce() -> Vec<u8>) -> Result<Message, c_int> {
        let size = self.given.len();
        if size > LARGEST_MESSAGE {
            let sender = self.context.map_or(0, Context::handle);
            log::line(sender, join!("error: The message to ", describe(), " is too large"));
            return Err(TOO_LARGE);
        }
        let payload = if self.borrowed.is_null() {
            self.given
        } else {
            // `given` is null, and forgetting it saves the call of `free`.
            self.given.into_raw();
            // SAFETY: the caller's buffer holds `size` bytes.
            Block::copy_of(unsafe { std::slice::from_raw_parts(self.borrowed, size) })
        };
        let session = match (self.flags & PTYPE_TAG_ALLOCSESSION, self.context) {
            (0, _) => self.session,
            (_, Some(context)) if self.session == 0 => context.new_session(),
            _ => return Err(refused("PTYPE_TAG_ALLOCSESSION needs a context and session 0")),
        };
        let source = match (self.source, self.context) {
            (0, Some(context)) => context.handle(),
            (0, None) => return Err(refused("there is neither a context nor a source")),
            (source, _) => source,
        };
        Ok(Message::sent(self.flags as u8, source, session, payload))
    }

    #[inline(always)]
    pub fn send(self, destination: u32) -> c_int {
        let context = self.context;
        let message = match self.into_message(|| format!("{destination:x}").into()) {
            Ok(message) => message,
            Err(result) => return result,
        };
        let (session, ptype) = (message.session, message.ptype);
        if destination == 0 {
            return if only_takes_a_session(context, message.into_payload()) { session } else { FAILED };
        }
        if send::send(destination, message) { session } else { no_such_service(ptype, context.is_some()) }
    }

    pub fn send_to_global_name(self, name: &[u8]) -> c_int {
        match self.into_message(|| name.to_vec()) {
            Ok(message @ Message { session, .. }) => match harbor::forward(Remote::Name(name), message) {
                true => session,
                false => FAILED,
            },
            Err(result) => result,
        }
    }
}

#[cold]
pub fn no_such_service(ptype: u8, has_context: bool) -> c_int {
    stop_mail::note_refusal(ptype, has_context);
    FAILED
}

#[cold]
fn refused(cause: &str) -> c_int {
    super::convert::refuse("skynet_send", cause);
    FAILED
}

/// An empty message to address 0 is how a service asks for a new session.
fn only_takes_a_session(context: Option<&Context>, payload: Block) -> bool {
    let empty = payload.as_ptr().is_null();
    if !empty {
        log::line(context.map_or(0, Context::handle), "error: Destination address can't be 0");
    }
    empty
}
