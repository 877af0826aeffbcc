//! Log lines. Each is an ordinary message to the service named `logger`.
//!
//! A line that has no logger to go to is not dropped in silence. Those from before the logger's
//! launch are kept, to explain a failure of that launch. Those from after its death go to stderr.

use super::message::PTYPE_TEXT;
use super::{Context, Message, names, registry, send};
use crate::base::os;
use crate::base::text::join;
use crate::memory::{Block, CurrentHandle};
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Early lines that are kept: the newest, since a program may never launch a logger. Guessed.
const EARLY_LINES: usize = 64;

/// Found by name once, as skynet does.
static LOGGER: AtomicU32 = AtomicU32::new(0);
static EARLY: Mutex<VecDeque<Vec<u8>>> = Mutex::new(VecDeque::new());

#[inline]
pub fn logger() -> Option<u32> {
    match LOGGER.load(Relaxed) {
        0 => names::find(b"logger").inspect(|&handle| LOGGER.store(handle, Relaxed)),
        handle => Some(handle),
    }
}

pub fn living_logger() -> Option<&'static Context> {
    logger().and_then(registry::peek)
}

#[inline]
pub fn line(source: u32, text: impl AsRef<[u8]>) {
    block(source, Block::copy_of(text.as_ref()));
}

/// For a service's launch and exit. The logger pays for the line, which outlives the service.
#[inline(always)]
pub fn milestone<const N: usize>(source: u32, parts: [&[u8]; N]) {
    let payer = CurrentHandle::get();
    CurrentHandle::set(logger().unwrap_or(payer));
    let text = Block::joined(parts);
    CurrentHandle::set(payer);
    block(source, text);
}

/// `text` ends in a NUL that its length leaves out.
pub fn block(source: u32, text: Block) {
    let Some(logger) = logger() else {
        let mut early = EARLY.lock();
        if early.len() == EARLY_LINES {
            early.pop_front();
        }
        return early.push_back(format(source, text.bytes()));
    };
    if let Err(message) = send::post(logger, Message::new(PTYPE_TEXT, source, 0, text)) {
        undeliverable(&message);
    }
}

/// For a line whose logger has died.
pub(super) fn undeliverable(message: &Message) {
    // The logger of an ending node goes last, and what follows is only the harbor's goodbye.
    if !registry::is_closed() {
        os::write_unless_blocked(rustix::stdio::stderr(), &format(message.source, message.payload().bytes()));
    }
}

/// The lines from before there was a logger.
pub fn take_early() -> Vec<u8> {
    std::mem::take(&mut *EARLY.lock()).into_iter().flatten().collect()
}

/// Opens a log file for appending. The failure is a line that says why not.
pub fn open_file(path: &[u8]) -> Result<File, Vec<u8>> {
    let opened = File::options().append(true).create(true).open(OsStr::from_bytes(path));
    opened.map_err(|error| join!("error: Can't open log file ", path, " : ", os::describe(error)))
}

pub fn format(source: u32, text: &[u8]) -> Vec<u8> {
    join!(format!("[:{source:08x}] "), text, "\n")
}
