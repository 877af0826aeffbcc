//! The sockets that are not being read, for each owner with too much unread. `service::socket_event`
//! has the protocol.

use crate::service::socket_event::has_backlog;
use parking_lot::Mutex;
use std::collections::BTreeMap;

static THROTTLED: Mutex<BTreeMap<u32, Vec<i32>>> = Mutex::new(BTreeMap::new());

/// False if the backlog has cleared already.
pub fn add(owner: u32, id: i32) -> bool {
    let mut throttled = THROTTLED.lock();
    let backlogged = has_backlog(owner);
    if backlogged {
        throttled.entry(owner).or_default().push(id);
    }
    backlogged
}

pub fn take(owner: u32) -> Vec<i32> {
    THROTTLED.lock().remove(&owner).unwrap_or_default()
}
