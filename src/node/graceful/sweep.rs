//! A sweep: each service that is busy reads what is in its mailbox.
//!
//! Protocol: it notes how much stop mail has been read, then who awaits a timer or a reply, and only
//! then looks for busy services. `stop_mail` and `stop_replies` say why nothing slips through.

use crate::base::clock;
use crate::base::text::join;
use crate::node::report;
use crate::service::bookmark::Bookmark;
use crate::service::{Context, log, registry, stop_mail, stop_replies};

/// Stuck services. No sweep waits for one until it has moved on.
#[derive(Default)]
pub struct PassedOver(Vec<Bookmark>);

impl PassedOver {
    fn has(&self, service: &Context) -> bool {
        self.0.iter().any(|mark| std::ptr::eq(mark.context, service))
    }
}

/// All but the logger, which is flushed last.
pub fn services() -> impl Iterator<Item = &'static Context> {
    let logger = log::logger();
    registry::handles().into_iter().filter(move |&handle| Some(handle) != logger).filter_map(registry::peek)
}

pub struct Sweep {
    pub began: u64,
    /// By all services, in all their lives.
    pub dispatched: u64,
    pub found_work: bool,
    stop_mail_before: u64,
    is_reply_awaited: bool,
    bookmarks: Vec<Bookmark>,
}

impl Sweep {
    pub fn begin(passed_over: &mut PassedOver) -> Self {
        passed_over.0.retain(|mark| !mark.is_passed());
        let (began, stop_mail_before) = (clock::real_uptime(), stop_mail::read());
        let is_reply_awaited = stop_replies::awaiting().iter().any(|service| !passed_over.has(service));
        let (mut dispatched, mut bookmarks) = (0, Vec::new());
        for service in services() {
            dispatched += service.dispatched_messages();
            if !service.is_idle() && !passed_over.has(service) {
                bookmarks.extend(Bookmark::place(service.handle()));
            }
        }
        let found_work = !bookmarks.is_empty();
        Self { began, dispatched, found_work, stop_mail_before, is_reply_awaited, bookmarks }
    }

    pub fn is_over(&mut self, stuck: &[u32], passed_over: &mut PassedOver) -> bool {
        self.bookmarks.retain(|mark| !mark.is_passed());
        for mark in self.bookmarks.extract_if(.., |mark| stuck.contains(&mark.context.handle())) {
            let unread = format!(", which is stuck with {} messages waiting", mark.unread());
            report::cut_short(join!("The stop goes on without ", mark.context.describe(), unread));
            passed_over.0.push(mark);
        }
        self.bookmarks.is_empty()
    }

    /// For a sweep that is over: whether any stop mail was read, or is still to come.
    pub fn met_stop_mail(&self) -> bool {
        self.is_reply_awaited || stop_mail::read() != self.stop_mail_before
    }
}
