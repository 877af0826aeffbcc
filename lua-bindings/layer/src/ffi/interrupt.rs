//! SIGNAL 0: making a service's running coroutine raise, from another thread.
//!
//! A hook does the raising. `lua_sethook` walks the coroutine's frames, so it is safe in a signal
//! handler on the thread that runs them, and not on any other. The requester therefore sets a flag
//! and sends that thread a signal. A request lasts until the end of the current message.

use super::Lua;
use mlua_sys::{LUA_MASKCOUNT, lua_Debug, lua_State, lua_sethook};
use std::cell::Cell;
use std::ffi::c_int;
use std::ptr::{NonNull, null_mut};
use std::sync::Once;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, compiler_fence};

/// Ignored by default, and otherwise sent only to a process that asks for it on a socket.
const SIGNAL: c_int = libc::SIGURG;

thread_local! {
    static RUNNING: AtomicPtr<lua_State> = const { AtomicPtr::new(null_mut()) };
    static THREAD_ID: Cell<i32> = const { Cell::new(0) };
}

#[derive(Default)]
pub struct Interrupt {
    requested: AtomicBool,
    /// The thread that is in the service's callback, or 0.
    thread: AtomicI32,
}

impl Interrupt {
    #[inline(always)]
    pub(super) fn during_callback(&self, callback: impl FnOnce()) {
        if THREAD_ID.get() == 0 {
            // SAFETY: it takes no arguments. Old C libraries have no wrapper.
            THREAD_ID.set(unsafe { libc::syscall(libc::SYS_gettid) } as i32);
        }
        // The code that it was meant for has ended, and this message is innocent.
        self.requested.store(false, Relaxed);
        // With `request`'s store and load: either it sees this thread, or the resume sees its flag.
        self.thread.store(THREAD_ID.get(), SeqCst);
        callback();
        self.thread.store(0, Relaxed);
    }

    pub(super) fn request(&self) {
        static HANDLER: Once = Once::new();
        // SAFETY: the handler does only what Lua allows in one. `signal` restarts system calls.
        HANDLER.call_once(|| _ = unsafe { libc::signal(SIGNAL, on_signal as *const () as usize) });
        self.requested.store(true, SeqCst);
        if let thread @ 1.. = self.thread.load(SeqCst) {
            // SAFETY: it takes plain numbers, and a thread that has moved on ignores the signal.
            unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), thread, SIGNAL) };
        }
    }
}

impl Lua {
    /// Marks this coroutine as the one to interrupt, while `run`, which must not raise, runs it.
    #[inline(always)]
    pub fn while_running<T>(self, run: impl FnOnce() -> T) -> T {
        let outer = RUNNING.with(|running| running.load(Relaxed));
        switch_to(self.raw());
        let result = run();
        switch_to(outer);
        result
    }
}

#[inline(always)]
fn switch_to(thread: *mut lua_State) {
    RUNNING.with(|running| running.store(thread, Relaxed));
    // Either the handler sees the new thread, or this sees its request.
    compiler_fence(SeqCst);
    hook_if_requested(thread);
}

#[inline(always)]
fn hook_if_requested(thread: *mut lua_State) {
    if NonNull::new(thread).is_some_and(|thread| Lua(thread).service().interrupt.requested.load(SeqCst)) {
        // SAFETY: the coroutine is alive, and runs on this thread.
        unsafe { lua_sethook(thread, Some(raise), LUA_MASKCOUNT, 1) }
    }
}

extern "C" fn on_signal(_: c_int) {
    hook_if_requested(RUNNING.with(|running| running.load(Relaxed)));
}

unsafe extern "C-unwind" fn raise(thread: *mut lua_State, _: *mut lua_Debug) {
    // SAFETY: Lua passes the running coroutine.
    let lua = unsafe {
        lua_sethook(thread, None, 0, 0);
        Lua(NonNull::new_unchecked(thread))
    };
    if lua.service().interrupt.requested.swap(false, Relaxed) {
        lua.fail("signal 0");
    }
}
