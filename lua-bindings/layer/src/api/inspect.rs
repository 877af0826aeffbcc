//! What `skynet.task` and `skynet.killthread` are made of.

use crate::ffi::{self, Lua};
use crate::run::{State, pool};

pub extern "C" fn open(lua: Lua) -> i32 {
    lua.push_library(&[&[(c"waiting", waiting), (c"starter", starter), (c"kill", kill)]])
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
    let (service, thread) = (lua.service(), lua.thread(1));
    let victim = service.tasks.with(|tasks| {
        let victim = tasks.parked_in(thread?)?;
        (service.current.get() != Some(victim)).then(|| {
            tasks.cancel_fork(victim);
            victim
        })
    });
    lua.set_top(1);
    victim.inspect(|&id| pool::discard(lua, id)).is_some().into()
}
