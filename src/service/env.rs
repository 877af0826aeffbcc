//! The node's settings: strings that are written once and last as long as the process.

use super::log;
use crate::base::text::join;
use parking_lot::RwLock;
use std::collections::BTreeMap;
use std::ffi::{CStr, CString};

static VALUES: RwLock<BTreeMap<Box<[u8]>, &'static CStr>> = RwLock::new(BTreeMap::new());

pub fn get(key: impl AsRef<[u8]>) -> Option<&'static CStr> {
    VALUES.read().get(key.as_ref()).copied()
}

/// Sets a key unless it is set. Returns the value that it has now, and whether that is new.
pub fn get_or_set(key: &[u8], value: &CStr) -> (&'static CStr, bool) {
    let mut new = false;
    let value = *VALUES.write().entry(key.into()).or_insert_with(|| {
        new = true;
        Box::leak(CString::from(value).into_boxed_c_str())
    });
    (value, new)
}

/// A second value for a key is refused with a log line from `source`.
pub fn set(source: u32, key: &[u8], value: &CStr) {
    if !get_or_set(key, value).1 {
        log::line(source, join!("error: Can't set env ", key, " twice; the first value stays"));
    }
}
