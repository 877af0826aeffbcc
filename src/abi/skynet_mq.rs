//! `skynet_mq.h`: mailboxes. These are the ones that the scheduler runs.

use super::convert::{Queue, pointer_to};
use crate::memory::Block;
use crate::service::{Message, loan, send};
use std::ffi::{c_int, c_void};

const TYPE_SHIFT: u32 = usize::BITS - 8;
pub(super) const LARGEST_MESSAGE: usize = usize::MAX >> 8;

/// `data` is NULL or a `malloc` block. The top byte of `sz` is the message's type.
#[repr(C)]
pub struct RawMessage {
    pub source: u32,
    pub session: c_int,
    pub data: *mut c_void,
    pub sz: usize,
}

/// Takes over a message's `data`.
pub type DropFn = Option<unsafe extern "C" fn(message: *mut RawMessage, ud: *mut c_void)>;

/// The type and the size.
pub(super) fn split_size(tagged: usize) -> (u8, usize) {
    ((tagged >> TYPE_SHIFT) as u8, tagged & LARGEST_MESSAGE)
}

impl RawMessage {
    /// Takes over `data`.
    pub(super) unsafe fn take(&self) -> Message {
        let (ptype, size) = split_size(self.sz);
        // SAFETY: the caller is giving up a `malloc` block of that size.
        Message::new(ptype, self.source, self.session, unsafe { Block::from_raw(self.data, size) })
    }
}

impl From<Message> for RawMessage {
    fn from(message: Message) -> Self {
        Self {
            source: message.source,
            session: message.session,
            sz: usize::from(message.ptype) << TYPE_SHIFT | message.payload().len(),
            data: message.into_payload().into_raw(),
        }
    }
}

fn count(messages: usize) -> c_int {
    c_int::try_from(messages).unwrap_or(c_int::MAX)
}

/// Hands a queue to the scheduler, at the back of the line.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_globalmq_push(queue: *mut Queue) {
    loan::give_back(required!(queue));
}

/// Takes a runnable queue from the scheduler, or returns NULL. It is the caller's until it is
/// pushed back, dispatched, released, or found empty by `skynet_mq_pop`.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_globalmq_pop() -> *mut Queue {
    pointer_to(loan::borrow())
}

/// A queue with no service. It is the caller's, as if from `skynet_globalmq_pop`.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_mq_create(handle: u32) -> *mut Queue {
    pointer_to(Some(loan::create(handle)))
}

/// Lets `skynet_mq_release` go ahead. For a service's queue, this retires the service.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_mq_mark_release(q: *mut Queue) {
    loan::mark_release(required!(q));
}

/// If the queue is marked or its service is gone, passes each message to `drop_func` (NULL frees
/// them) and frees the queue. Otherwise it hands the queue back to the scheduler.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_mq_release(q: *mut Queue, drop_func: DropFn, ud: *mut c_void) {
    loan::release(required!(q), |message| {
        if let Some(drop_func) = drop_func {
            // SAFETY: the caller's function, with the arguments that its type names.
            unsafe { drop_func(&mut message.into(), ud) }
        }
    });
}

/// The handle of the queue's service.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_mq_handle(q: *mut Queue) -> u32 {
    required!(q, 0).handle()
}

/// Takes the oldest message, whose `data` the caller must free. Returns 0, or 1 if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_mq_pop(q: *mut Queue, message: *mut RawMessage) -> c_int {
    if message.is_null() {
        refuse!("message is NULL", 1);
    }
    let Some(popped) = loan::pop(required!(q, 1)) else {
        return 1;
    };
    // SAFETY: the rule at the top of this folder.
    unsafe { message.write(popped.into()) };
    0
}

/// Appends a message and takes over its `data`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_mq_push(q: *mut Queue, message: *mut RawMessage) {
    let message = required!(message);
    // SAFETY: the caller gives the data up.
    let message = unsafe { message.take() };
    send::post_held(required!(q), message);
}

/// The number of messages waiting.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_mq_length(q: *mut Queue) -> c_int {
    count(required!(q, 0).waiting_messages())
}

/// The queue's length when it has passed 1,024, and again at each doubling; otherwise 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_mq_overload(q: *mut Queue) -> c_int {
    loan::overload(required!(q, 0)).map_or(0, count)
}

/// Has nothing to do: the run queues are ready from the start.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_mq_init() {}
