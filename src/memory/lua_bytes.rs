//! Counts what Lua allocates on this thread, so that it can be put down to the service that ran.

crate::base::machine::thread_word! {
    Gained: isize
}

/// For each block that has been made, resized or freed.
#[inline(always)]
pub fn record(old_size: usize, size: usize) {
    Gained::set(Gained::get().wrapping_add(size.wrapping_sub(old_size) as isize));
}

/// Also returns the bytes that Lua has gained meanwhile, apart from those of inner calls.
#[inline(always)]
pub fn measure<R>(run: impl FnOnce() -> R) -> (R, isize) {
    let before = Gained::get();
    let result = run();
    let gained = Gained::get().wrapping_sub(before);
    Gained::set(before);
    (result, gained)
}
