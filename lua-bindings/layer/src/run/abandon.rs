//! Waits that will never go on.
//!
//! A task gives up a wait when it is killed, or when a coroutine inside it has blocked and the task
//! does not pass the yield on: it ends, or blocks on something else. Either way, the socket that the
//! wait was reading is released and the coroutines that it blocked are closed.
//!
//! A blocked coroutine may also be closed by other code. Its task then goes on, and finds it dead.

use super::{State, TaskId, pool};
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
    push_table_of(lua, Slot::BlockedIn);
    lua.push_copy(index);
    pool::push_thread(lua, id);
    lua.raw_set(top + 1);
    push_table_of(lua, Slot::BlockedThreads);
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

fn push_table_of(lua: Lua, slot: Slot) {
    if slot.push(lua) != ffi::TABLE {
        lua.pop(1);
        lua.push_table(0, 0);
        lua.push_copy(-1);
        slot.set(lua);
    }
}

/// The task that has the coroutine at `index` in its chain.
fn task_around(lua: Lua, index: i32) -> Option<TaskId> {
    let top = lua.top();
    if Slot::BlockedIn.push(lua) == ffi::TABLE {
        lua.push_copy(index);
        lua.raw_get(top + 1);
    }
    let thread = lua.thread(-1);
    lua.set_top(top);
    lua.service().tasks.with(|tasks| tasks.with_thread(thread?))
}

/// Closes the coroutine at `index` by calling `close_it`. If it is blocked inside a task, that wait ends,
/// with the coroutines inside this one, and the task runs on.
pub fn close_blocked(lua: Lua, index: i32, close_it: impl FnOnce() -> bool) -> bool {
    let service = lua.service();
    let Some(id) = task_around(lua, index) else { return close_it() };
    // First, so that its variables cannot wake it while they close.
    service.tasks.with(|tasks| {
        if matches!(tasks[id].state, State::Waiting { .. }) {
            tasks.stop_waiting(id);
            // A resumer that has not passed the yield on is running already.
            if tasks[id].thread.is_some_and(Lua::has_yielded) {
                tasks.fork(id);
            }
        }
    });
    socket::forget_reader(service, id);
    let closed = close_it();
    lua.push_copy(index);
    cut_chain(lua, |thread| close(lua, thread));
    if service.current.get() == Some(id) {
        end_wait(lua, id);
    }
    closed
}

/// The running task may have come back to the coroutine at `index`, and found it closed.
#[cold]
pub fn note_failed_resume(lua: Lua, index: i32) {
    if task_around(lua, index).is_some_and(|id| lua.service().current.get() == Some(id)) {
        note_resumed(lua);
    }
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
    pool::push_thread(lua, id);
    cut_chain(lua, visit);
}

/// Pops a coroutine, and does the same for the part of a chain that is inside it.
fn cut_chain(lua: Lua, visit: impl Fn(Lua)) {
    Slot::BlockedIn.push(lua);
    Slot::BlockedThreads.push(lua);
    let (chains, tasks_of) = (lua.top(), lua.top() - 1);
    lua.push_copy(-3);
    loop {
        lua.push_copy(-1);
        lua.raw_get(chains);
        lua.insert(-2);
        lua.push_nil();
        lua.raw_set(chains);
        let Some(thread) = lua.thread(-1) else { break };
        lua.push_copy(-1);
        lua.push_nil();
        lua.raw_set(tasks_of);
        visit(thread);
    }
    lua.pop(4);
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
