//! `coroutine.resume`, `wrap` and `close`, which replace Lua's so that SIGNAL finds what they run,
//! and so that the tasks know what becomes of their coroutines.

use crate::ffi::{self, Lua, Resumed, upvalue};
use crate::run::{abandon, pool};

pub fn install(lua: Lua) {
    lua.get_global(c"coroutine");
    lua.set_functions(&[(c"resume", resume), (c"wrap", wrap), (c"close", close)]);
    lua.pop(1);
}

fn check_thread(lua: Lua, index: i32) -> Lua {
    lua.thread(index).unwrap_or_else(|| {
        lua.check_type(index, ffi::THREAD);
        unreachable!("the check has raised")
    })
}

/// Resumes `thread`, which is at `index`, with the top `arguments` values. Pushes the results and
/// counts them, or pushes the error.
fn transfer(lua: Lua, thread: Lua, index: i32, arguments: i32) -> Option<i32> {
    if !thread.try_reserve(arguments) {
        lua.push_text(c"too many arguments to resume");
        return None;
    }
    lua.move_to(thread, arguments);
    let (Resumed::Returned(results) | Resumed::Yielded(results)) = thread.resume(lua, arguments) else {
        thread.move_to(lua, 1);
        abandon::note_failed_resume(lua, index);
        return None;
    };
    if !lua.try_reserve(results + 1) {
        thread.pop(results);
        lua.push_text(c"too many results to resume");
        return None;
    }
    thread.move_to(lua, results);
    if results == 1 && lua.type_of(-1) == ffi::STRING && lua.string(-1) == abandon::SUSPEND.to_bytes() {
        abandon::note_blocked(lua, index);
    }
    Some(results)
}

extern "C" fn resume(lua: Lua) -> i32 {
    let thread = check_thread(lua, 1);
    let results = transfer(lua, thread, 1, lua.top() - 1);
    // If it was a task's, that task has ended.
    if !thread.has_yielded() && !thread.is_active() && lua.try_reserve(ffi::ROOM_OF_A_FUNCTION) {
        pool::kill(lua, thread);
    }
    lua.push_bool(results.is_some());
    lua.insert(2);
    lua.top() - 1
}

extern "C" fn wrap(lua: Lua) -> i32 {
    lua.check_type(1, ffi::FUNCTION);
    lua.push_thread();
    lua.push_copy(1);
    lua.move_to(check_thread(lua, -2), 1);
    lua.push_closure(resume_wrapped, 1);
    1
}

extern "C" fn resume_wrapped(lua: Lua) -> i32 {
    let thread = check_thread(lua, upvalue(1));
    transfer(lua, thread, upvalue(1), lua.top()).unwrap_or_else(|| {
        if thread.has_failed() && !thread.close(lua) {
            thread.move_to(lua, 1);
        }
        if lua.type_of(-1) == ffi::STRING {
            lua.fail(lua.string(-1));
        }
        lua.raise()
    })
}

extern "C" fn close(lua: Lua) -> i32 {
    let thread = check_thread(lua, 1);
    if thread.is_active() {
        lua.fail(if thread == lua {
            "cannot close a running coroutine"
        } else {
            "cannot close a normal coroutine"
        });
    }
    // First, so that its variables cannot wake or kill it while they close.
    let task = pool::stop(lua, thread);
    let closed = abandon::close_blocked(lua, 1, || {
        let closed = thread.close(lua);
        lua.push_bool(closed);
        if !closed {
            thread.move_to(lua, 1);
        }
        closed
    });
    task.inspect(|&id| pool::discard(lua, id));
    1 + i32::from(!closed)
}
