//! Waits that will never go on.
//!
//! A task gives up a wait when it is killed, or when a coroutine inside it has blocked and the task
//! does not pass the yield on: it ends, or blocks on something else. Either way, the socket that the
//! wait was reading is released and the coroutines that it blocked are closed.

use super::{TaskId, pool};
use crate::ffi::{self, Lua};
use crate::service::Slot;
use crate::socket;
use std::ffi::CStr;

/// What a blocked coroutine yields. Coroutine libraries that are written for skynet know by this word
/// to pass the yield on.
pub const SUSPEND: &CStr = c"SUSPEND";

/// Puts the coroutine at `index`, which has yielded [`SUSPEND`], first in the running task's chain.
pub fn note_blocked(lua: Lua, index: i32) {
    let tasks = &lua.service().tasks;
    let is_waiting = |&id: &TaskId| tasks.with(|tasks| tasks.session_of(id).is_some());
    let Some(id) = lua.service().current.get().filter(is_waiting) else { return };
    let top = lua.top();
    if Slot::BlockedThreads.push(lua) != ffi::TABLE {
        lua.push_table(0, 0);
        lua.push_copy(-1);
        Slot::BlockedThreads.set(lua);
    }
    let chains = lua.top();
    lua.push_copy(index);
    pool::push_thread(lua, id);
    lua.raw_get(chains);
    lua.raw_set(chains);
    pool::push_thread(lua, id);
    lua.push_copy(index);
    lua.raw_set(chains);
    lua.set_top(top);
    tasks.with(|tasks| tasks[id].has_blocked_threads = true);
}

/// The running task's wait has gone on, as it should.
#[inline(always)]
pub fn note_resumed(lua: Lua) {
    let service = lua.service();
    if let Some(id) =
        service.current.get().filter(|&id| service.tasks.with(|tasks| tasks[id].has_blocked_threads))
    {
        unchain(lua, id, drop);
    }
}

/// Empties a task's chain, and visits its coroutines from the outermost. It never raises.
#[cold]
fn unchain(lua: Lua, id: TaskId, visit: impl Fn(Lua)) {
    if !lua.service().tasks.with(|tasks| std::mem::take(&mut tasks[id].has_blocked_threads)) {
        return;
    }
    Slot::BlockedThreads.push(lua);
    let chains = lua.top();
    pool::push_thread(lua, id);
    loop {
        lua.push_copy(-1);
        lua.raw_get(chains);
        lua.insert(-2);
        lua.push_nil();
        lua.raw_set(chains);
        let Some(thread) = lua.thread(-1) else { break };
        visit(thread);
    }
    lua.pop(2);
}

/// Ends a task's wait, and releases what that holds. It never raises.
#[cold]
pub fn end_wait(lua: Lua, id: TaskId) {
    lua.service().tasks.with(|tasks| tasks.stop_waiting(id));
    socket::forget_reader(lua.service(), id);
    unchain(lua, id, |thread| close(lua, thread));
}

/// For a task that has run on while a coroutine inside it was blocked. False if it has not.
#[inline(always)]
pub fn end_stray_wait(lua: Lua, id: TaskId) -> bool {
    let is_stray =
        lua.service().tasks.with(|tasks| tasks[id].has_blocked_threads || tasks[id].socket.is_some());
    if is_stray {
        lua.service()
            .context
            .log("error: A blocked coroutine is given up, as its resumer went on; use skynet.coroutine");
        end_wait(lua, id);
    }
    is_stray
}

/// Closes a coroutine's variables, and drops any error.
pub fn close(lua: Lua, thread: Lua) {
    if !thread.close(lua) {
        // With its error left there, it would look suspended.
        thread.set_top(0);
    }
}
