//! A service's own record of the messages it receives, turned on by LOGON.

use super::context::MESSAGE_LOG;
use super::{Context, Message, env, log, socket_event};
use crate::base::text::join;
use crate::base::{clock, os};
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// `source` is the service that asked.
pub fn open(source: u32, context: &Context) {
    let Some(folder) = env::get("logpath").filter(|_| !context.is(MESSAGE_LOG)) else {
        return;
    };
    let path = join!(folder.to_bytes(), format!("/{:08x}.log", context.handle()));
    let Ok(mut file) = log::open_file(&path) else {
        return log::line(source, join!("Open log file ", path, " fail"));
    };
    log::line(source, join!("Open log file ", path));
    let now = clock::now();
    let date = os::local_time(u64::from(clock::start_time()) + now / 100, c"%a %b %e %H:%M:%S %Y\n");
    // A failure shows again, and is reported, at the first message.
    let _ = file.write_all(&join!(format!("open time: {} ", now as u32), date));
    let file = Arc::new(file);
    context.details.lock().message_log.get_or_insert_with(|| file.clone());
    context.special.fetch_or(MESSAGE_LOG, Relaxed);
}

pub fn close(source: u32, context: &Context) {
    context.special.fetch_and(!MESSAGE_LOG, Relaxed);
    let file = context.details.lock().message_log.take();
    if let Some(file) = file {
        log::line(source, format!("Close log file :{:08x}", context.handle()));
        let _ = writeln!(&*file, "close time: {}", clock::now() as u32);
    }
}

#[cold]
pub(super) fn record(context: &Context, message: &Message) {
    let Some(file) = context.details.lock().message_log.clone() else {
        return;
    };
    let line = match socket_event::view(message) {
        Some((head, body)) => {
            let body = if head.buffer.is_null() { join!("[", body, "]") } else { hex::encode(body).into() };
            join!(format!("[socket] {} {} {} ", head.r#type, head.id, head.ud), body, "\n")
        }
        None => {
            let (Message { source, ptype, session, .. }, payload) = (message, message.payload());
            let (now, body) = (clock::now() as u32, hex::encode(payload.bytes()));
            format!(":{source:08x} {ptype} {session} {now} {body}\n").into()
        }
    };
    if let Err(error) = (&*file).write_all(&line) {
        log::line(context.handle(), join!("error: Can't write the message log : ", os::describe(error)));
        close(context.handle(), context);
    }
}
