//! What `skynet.task`, `skynet.killthread` and `skynet.request` are made of.

use crate::ffi::{self, Lua};
use crate::run::{State, pool};

pub extern "C" fn open(lua: Lua) -> i32 {
    lua.push_library(&[&[
        (c"count", count),
        (c"waiting", waiting),
        (c"waiting_for", waiting_for),
        (c"session_of", session_of),
        (c"starter", starter),
        (c"kill", kill),
        (c"fork_now", super::threads::fork_now),
    ]])
}

extern "C" fn count(lua: Lua) -> i32 {
    lua.push_integer(lua.service().tasks.with(|tasks| tasks.waiting()));
    1
}

/// The coroutine that waits for a session.
extern "C" fn waiting_for(lua: Lua) -> i32 {
    let session = i32::try_from(lua.integer(1)).ok();
    let task = lua.service().tasks.with(|tasks| tasks.waiting_for(session?));
    task.inspect(|&id| pool::push_thread(lua, id)).is_some().into()
}

extern "C" fn session_of(lua: Lua) -> i32 {
    let thread = lua.thread(1);
    let session = lua.service().tasks.with(|tasks| tasks.session_of(tasks.parked_in(thread?)?));
    session.map_or_else(|| lua.push_nil(), |session| lua.push_integer(session));
    1
}

/// A table of the waiting coroutines, by session.
extern "C" fn waiting(lua: Lua) -> i32 {
    lua.push_table(0, 0);
    lua.service().for_each_task(|id, state| {
        if let State::Waiting { session, .. } = state {
            pool::push_thread(lua, id);
            lua.raw_set_at(-2, session.into());
        }
    });
    1
}

extern "C" fn starter(lua: Lua) -> i32 {
    let starter = lua.service().tasks.with(|tasks| tasks.starter);
    starter.inspect(|&id| pool::push_thread(lua, id)).is_some().into()
}

/// Ends a coroutine that is waiting or has yet to start, and returns it.
extern "C" fn kill(lua: Lua) -> i32 {
    lua.check_type(1, ffi::THREAD);
    lua.set_top(1);
    lua.thread(1).is_some_and(|thread| pool::kill(lua, thread)).into()
}
