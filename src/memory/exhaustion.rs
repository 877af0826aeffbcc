//! Running out of memory. Skynet's modules never check what `malloc` returns, so it ends the process.

use crate::base::os;
use std::io::{Cursor, Write};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static FAILED_SIZE: AtomicUsize = AtomicUsize::new(0);

/// In skynet's words.
#[cold]
pub fn abort(size: usize) -> ! {
    FAILED_SIZE.store(size, Relaxed);
    let mut line = Cursor::new([0; 80]);
    // The longest size fits.
    let _ = writeln!(line, "xmalloc: Out of memory trying to allocate {size} bytes");
    os::write_unless_blocked(rustix::stdio::stderr(), &line.get_ref()[..line.position() as usize]);
    std::process::abort()
}

/// For the crash report, which also reaches the log file.
pub fn failed_size() -> Option<usize> {
    Some(FAILED_SIZE.load(Relaxed)).filter(|&size| size > 0)
}

/// Passes on what an allocator returned for `size` bytes, unless that is a failure.
#[inline(always)]
pub fn check<T>(block: *mut T, size: usize) -> *mut T {
    if block.is_null() && size > 0 { abort(size) } else { block }
}
