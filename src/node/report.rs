//! Saying what an ending has cut short.

use crate::base::text::{complain, join};
use crate::service::{Context, log};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// Services that a report names. The rest are counted.
const MOST_NAMED: usize = 100;

static CUT_SHORT: AtomicBool = AtomicBool::new(false);

/// On stderr too: the logger may be what is stuck.
pub fn cut_short(what: impl AsRef<[u8]>) {
    CUT_SHORT.store(true, SeqCst);
    let line = join!("error: ", what);
    if log::living_logger().is_some() {
        log::line(0, &line);
    }
    complain(line);
}

pub fn was_cut_short() -> bool {
    CUT_SHORT.load(SeqCst)
}

pub fn names(services: &[&'static Context]) -> Vec<u8> {
    let (named, rest) = services.split_at(services.len().min(MOST_NAMED));
    let mut names: Vec<_> = named.iter().map(|service| service.describe()).collect();
    names.extend((!rest.is_empty()).then(|| format!("{} more", rest.len()).into()));
    names.join(&b", "[..])
}
