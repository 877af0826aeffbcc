//! jemalloc's options and figures.

use std::ffi::{CStr, c_char, c_int};
use std::ptr::{self, null_mut};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use tikv_jemalloc_sys as je;

/// The variable that skynet's own build of jemalloc reads.
fn given() -> Option<&'static CStr> {
    // SAFETY: it is read only while the process starts, and the environment's first strings last.
    unsafe { libc::getenv(c"JE_MALLOC_CONF".as_ptr()).as_ref().map(|text| CStr::from_ptr(text)) }
}

/// Call before anything that may be the first call of jemalloc, which then reads its options. A
/// preloaded library can allocate before our constructor has run.
#[inline]
pub(super) fn pass_on() {
    static PASSED: AtomicBool = AtomicBool::new(false);
    unsafe extern "C" {
        static mut _rjem_malloc_conf: *const c_char;
    }
    if !PASSED.load(Relaxed) {
        PASSED.store(true, Relaxed);
        // SAFETY: starting a thread allocates, so there is no other yet.
        given().inspect(|options| unsafe { _rjem_malloc_conf = options.as_ptr() });
    }
}

/// Whether an option would be untrue of a block that is reused without jemalloc's knowing.
pub(super) fn must_see_every_call() -> bool {
    // SAFETY: any bytes are a `u8`, and nothing is set.
    let is = |name, value: bool| unsafe { control::<u8>(name, None) } == Ok(value.into());
    // SAFETY: any bytes are a `usize`, and nothing is set.
    let junk = unsafe { control::<usize>(c"opt.junk", None) }.unwrap_or(0) as *const c_char;
    // SAFETY: this option is a static string.
    let junks = !junk.is_null() && unsafe { CStr::from_ptr(junk) } != c"false";
    is(c"opt.prof", true) || is(c"opt.zero", true) || is(c"opt.tcache", false) || junks
}

/// One of the `stats.` figures, as of the last [`refresh_figures`].
pub fn figure(name: &CStr) -> Option<usize> {
    // Reading some other names writes through the old value, as a pointer.
    assert!(name.to_bytes().starts_with(b"stats."));
    // SAFETY: any bytes are a `usize`, nothing is set, and these names only give numbers.
    unsafe { control(name, None) }.ok()
}

pub fn refresh_figures() -> bool {
    // SAFETY: the epoch is a `u64`, and may be set to any.
    unsafe { control(c"epoch", Some(1u64)) }.is_ok()
}

/// Reads a jemalloc setting or figure, and sets it if `new` is given. `()` runs a command.
///
/// # Safety
/// Any bytes must be a `T`. What is set or run must be sound: some names take a pointer, and some
/// free memory that is in use.
pub unsafe fn control<T: Copy + Default>(name: &CStr, mut new: Option<T>) -> Result<T, c_int> {
    let mut old = T::default();
    let mut len = size_of::<T>();
    let (old_at, len_at) = match len {
        0 => (null_mut(), null_mut()),
        _ => ((&raw mut old).cast(), &raw mut len),
    };
    let (new_at, new_len) = new.as_mut().map_or((null_mut(), 0), |new| (ptr::from_mut(new), len));
    // SAFETY: jemalloc stays within the lengths it is given, and the caller answers for the rest.
    match unsafe { je::mallctl(name.as_ptr(), old_at, len_at, new_at.cast(), new_len) } {
        0 => Ok(old),
        // A figure of another width is copied as far as it fits, and callers rely on that.
        libc::EINVAL if new.is_none() && len > 0 => Ok(old),
        error => Err(error),
    }
}

pub fn print_statistics(options: Option<&CStr>) {
    // SAFETY: with no callback jemalloc writes to stderr, and the options may be null.
    unsafe { je::malloc_stats_print(None, null_mut(), options.map_or(ptr::null(), CStr::as_ptr)) }
}

/// Without its background thread jemalloc returns freed pages only while it is being called, so a
/// node that goes quiet after a burst would keep them. The thread sleeps when there is no work.
pub fn start_purging() {
    let is_given = |name: &[u8]| {
        let mut options = given().unwrap_or_default().to_bytes().split(|&byte| byte == b',');
        options.any(|option| option.starts_with(name))
    };
    // A failure leaves jemalloc's usual behaviour.
    if !is_given(b"max_background_threads:") {
        // SAFETY: the setting is a count.
        let _ = unsafe { control(c"max_background_threads", Some(1usize)) };
    }
    // A daemon's `fork` has turned it off, even if it was asked for.
    if !is_given(b"background_thread:false") {
        // SAFETY: the setting is a C `bool`, and this is true.
        let _ = unsafe { control(c"background_thread", Some(1u8)) };
    }
}
