//! The coroutine pool. A coroutine whose function has returned is empty, and takes another.

use super::{TaskId, abandon, ending};
use crate::ffi::{self, Lua};
use crate::service::Slot;

/// This many are kept for good. The collector may take the others while they are idle, so a burst
/// leaves nothing behind. Guessed: most services never need more.
pub(super) const KEPT: u32 = 16;
/// Slots are given back when there are more than this, and at most a quarter are in use. Guessed.
const FEWEST_TO_TRIM: u32 = 256;

pub fn install(lua: Lua) {
    lua.push_table(0, 0);
    Slot::Threads.set(lua);
}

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
/// A call that it was serving fails, and so does the service's start.
pub fn discard(lua: Lua, id: TaskId) {
    let service = lua.service();
    service.tasks.with(|tasks| tasks.take_request(id)).map(|request| service.refuse(request));
    abandon::end_wait(lua, id);
    if let Some(thread) = service.tasks.with(|tasks| tasks.set_thread(id, None)) {
        abandon::close(lua, thread);
    }
    lua.push_bool(false);
    set_anchor(lua, id);
    give_back(lua, id);
    if service.tasks.with(|tasks| tasks.starter.take_if(|starter| *starter == id)).is_some() {
        ending::fail_start(lua, b"init service failed: ", b"its coroutine was ended");
    }
}

/// Ends the wait of the task that has this coroutine, if it is waiting or has yet to start. The
/// caller must discard it.
pub fn stop(lua: Lua, thread: Lua) -> Option<TaskId> {
    let service = lua.service();
    let task = service.tasks.with(|tasks| tasks.parked_in(thread));
    task.filter(|&id| service.current.get() != Some(id)).inspect(|&id| abandon::end_wait(lua, id))
}

/// Discards the task that has this coroutine, if it is waiting or has yet to start.
pub fn kill(lua: Lua, thread: Lua) -> bool {
    stop(lua, thread).inspect(|&id| discard(lua, id)).is_some()
}

pub fn push_thread(lua: Lua, id: TaskId) {
    Slot::Threads.push(lua);
    lua.raw_get_at(-1, id.number().into());
    lua.remove(-2);
}

/// Pops the value. The key has one already, so this cannot raise.
fn set_anchor(lua: Lua, id: TaskId) {
    Slot::Threads.push(lua);
    lua.insert(-2);
    lua.raw_set_at(-2, id.number().into());
    lua.pop(1);
}

/// Pushes a spare's coroutine, or nil and gives false if it has been collected.
fn push_spare(lua: Lua, id: TaskId) -> bool {
    Slot::SpareThreads.push(lua);
    let alive = lua.raw_get_at(-1, (id.number() - KEPT).into()) == ffi::THREAD;
    lua.remove(-2);
    alive
}

/// Anchors a spare coroutine again. False if it has been collected.
fn reclaim(lua: Lua, id: TaskId) -> bool {
    let alive = push_spare(lua, id);
    if alive {
        set_anchor(lua, id)
    } else {
        lua.pop(1)
    }
    alive
}

#[inline(always)]
pub fn is_mostly_idle(lua: Lua) -> bool {
    lua.service().tasks.with(|tasks| tasks.slots() > FEWEST_TO_TRIM && tasks.waiting() <= tasks.slots() / 4)
}

/// Gives back the idle spares' slots once the collector has begun to take their coroutines; until
/// then the next burst may use them. Only between messages, when no frame holds a [`TaskId`].
pub fn trim(lua: Lua) {
    let id = lua.service().tasks.with(|tasks| tasks.sample());
    if id.number() > KEPT {
        let alive = push_spare(lua, id);
        lua.pop(1);
        if !alive && !lua.protect(compact, 0, 0) {
            lua.pop(1);
        }
    }
}

extern "C" fn compact(lua: Lua) -> i32 {
    const THREADS: i32 = 1;
    const SPARES: i32 = 2;
    lua.push_table(0, 0);
    push_weak_table(lua);
    // From here on no finalizer runs, so the tasks stay as they are.
    let mut number = 0;
    lua.service().for_each_task(|id, state| {
        if state.keeps_slot(id) {
            number += 1;
            push_thread(lua, id);
            if number > KEPT {
                lua.push_copy(-1);
                lua.raw_set_at(SPARES, (number - KEPT).into());
            }
            lua.raw_set_at(THREADS, number.into());
        }
    });
    Slot::SpareThreads.set(lua);
    Slot::Threads.set(lua);
    lua.service().tasks.with(|tasks| tasks.compact());
    0
}

#[cold]
fn create(lua: Lua, vacant: Option<TaskId>) -> Option<(TaskId, Lua)> {
    let tasks = &lua.service().tasks;
    if vacant.is_none() && !lua.protect(reserve_anchor, 0, 0) {
        lua.pop(1);
        return None;
    }
    let id = vacant.unwrap_or_else(|| tasks.with(|tasks| tasks.add()));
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

/// Makes room for the next task.
extern "C" fn reserve_anchor(lua: Lua) -> i32 {
    let number = lua.service().tasks.with(|tasks| tasks.slots()) + 1;
    if number > KEPT && Slot::SpareThreads.push(lua) != ffi::TABLE {
        push_weak_table(lua);
        Slot::SpareThreads.set(lua);
        // A finalizer may have added tasks meanwhile.
        return reserve_anchor(lua);
    }
    Slot::Threads.push(lua);
    lua.push_bool(false);
    lua.raw_set_at(-2, number.into());
    0
}

/// Takes the task's number.
extern "C" fn new_thread(lua: Lua) -> i32 {
    lua.push_thread();
    if let spare @ 1.. = lua.integer(1) - i64::from(KEPT) {
        Slot::SpareThreads.push(lua);
        lua.push_copy(2);
        lua.raw_set_at(-2, spare);
        lua.set_top(2);
    }
    1
}

fn push_weak_table(lua: Lua) {
    lua.push_table(0, 0);
    lua.push_table(0, 1);
    lua.push_text(c"v");
    lua.set(-2, c"__mode");
    lua.set_metatable(-2);
}
