//! The coroutine pool. A coroutine whose function has returned is empty, and takes another.

use super::TaskId;
use crate::ffi::{self, Lua, REGISTRY};
use crate::service::Slot;
use crate::socket;

/// This many are kept for good. The collector may take the others while they are idle, so a burst
/// leaves nothing behind. Guessed: most services never need more.
const KEPT: u32 = 16;

/// An empty coroutine. `None` if there is no memory for one. It never raises.
#[inline(always)]
pub fn take(lua: Lua) -> Option<(TaskId, Lua)> {
    let idle = lua.service().tasks.with(|tasks| tasks.take_idle().map(|id| (id, tasks[id].thread)));
    match idle {
        Some((id, Some(thread))) if id.number() <= KEPT || reclaim(lua, id) => Some((id, thread)),
        _ => create(lua, idle.map(|(id, _)| id)),
    }
}

#[inline(always)]
pub fn give_back(lua: Lua, id: TaskId) {
    lua.service().tasks.with(|tasks| tasks.make_idle(id));
    if id.number() > KEPT {
        lua.push_bool(false);
        set_anchor(lua, id);
    }
}

/// Closes a task's variables and drops its coroutine, which Lua code may hold and expect to stay dead.
/// A call that it was serving fails.
pub fn discard(lua: Lua, id: TaskId) {
    let service = lua.service();
    let (request, thread) = service.tasks.with(|tasks| {
        tasks.stop_waiting(id);
        (tasks.take_request(id), tasks.set_thread(id, None))
    });
    request.map(|request| service.refuse(request));
    socket::forget_reader(service, id);
    if let Some(failed) = thread.filter(|thread| !thread.close(lua)) {
        // With its error left there, it would look suspended.
        failed.set_top(0);
    }
    lua.push_bool(false);
    set_anchor(lua, id);
    give_back(lua, id);
}

pub fn push_thread(lua: Lua, id: TaskId) {
    lua.raw_get_at(REGISTRY, anchor_of(lua, id));
}

fn anchor_of(lua: Lua, id: TaskId) -> i64 {
    lua.service().tasks.with(|tasks| tasks[id].anchor.into())
}

fn set_anchor(lua: Lua, id: TaskId) {
    lua.raw_set_at(REGISTRY, anchor_of(lua, id));
}

/// Anchors a spare coroutine again. False if it has been collected.
fn reclaim(lua: Lua, id: TaskId) -> bool {
    Slot::SpareThreads.push(lua);
    let alive = lua.raw_get_at(-1, (id.number() - KEPT).into()) == ffi::THREAD;
    if alive {
        set_anchor(lua, id);
    }
    lua.pop(if alive { 1 } else { 2 });
    alive
}

#[cold]
fn create(lua: Lua, vacant: Option<TaskId>) -> Option<(TaskId, Lua)> {
    let tasks = &lua.service().tasks;
    let take_result = |made: bool| {
        let result = made.then(|| lua.integer(-1) as i32);
        lua.pop(1);
        result
    };
    let id = match vacant {
        Some(id) => id,
        None => {
            take_result(lua.protect(new_anchor, 0, 1)).map(|anchor| tasks.with(|tasks| tasks.add(anchor)))?
        }
    };
    lua.push_integer(id.number());
    let thread = lua.protect(new_thread, 1, 1).then(|| lua.thread(-1)).flatten();
    tasks.with(|tasks| tasks.set_thread(id, thread));
    if thread.is_some() {
        set_anchor(lua, id);
    } else {
        lua.pop(1);
        give_back(lua, id);
    }
    Some((id, thread?))
}

extern "C" fn new_anchor(lua: Lua) -> i32 {
    lua.push_bool(false);
    lua.push_integer(lua.anchor());
    1
}

/// Takes the task's number.
extern "C" fn new_thread(lua: Lua) -> i32 {
    lua.push_thread();
    if let spare @ 1.. = lua.integer(1) - i64::from(KEPT) {
        if Slot::SpareThreads.push(lua) != ffi::TABLE {
            lua.push_table(0, 0);
            lua.push_table(0, 1);
            lua.push_text(c"v");
            lua.set(-2, c"__mode");
            lua.set_metatable(-2);
            lua.push_copy(-1);
            Slot::SpareThreads.set(lua);
        }
        lua.push_copy(2);
        lua.raw_set_at(-2, spare);
        lua.set_top(2);
    }
    1
}
