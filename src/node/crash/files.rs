//! Opening the report's files in a process that may have run out of descriptors.

use parking_lot::Mutex;
use rustix::fs::{self, Mode, OFlags};
use rustix::io::Errno;
use std::ffi::CStr;
use std::os::fd::OwnedFd;

/// For the log file, and for one file of code at a time.
const AT_ONCE: usize = 2;

static SPARES: Mutex<Vec<OwnedFd>> = Mutex::new(Vec::new());

pub fn keep_spare_descriptors() {
    let spare = |_| fs::open(c"/", OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok();
    SPARES.lock().extend((0..AT_ONCE).filter_map(spare));
}

/// Allocates nothing, and does not wait.
pub fn open(path: &CStr, flags: OFlags) -> Option<OwnedFd> {
    loop {
        match fs::open(path, flags | OFlags::NONBLOCK, Mode::empty()) {
            Err(Errno::MFILE) => drop(SPARES.try_lock()?.pop()?),
            opened => return opened.ok(),
        }
    }
}
