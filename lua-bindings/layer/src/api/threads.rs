//! Forks, timers, and waiting to be woken.

use crate::ffi::{self, Continuation, Function, Lua};
use crate::run::{TaskId, Token, Wait, Wake, abandon, pool, run_now};
use std::ffi::CStr;

pub const FUNCTIONS: &[(&CStr, Function)] = &[
    (c"fork", fork),
    (c"timeout", timeout),
    (c"sleep", sleep),
    (c"yield", give_way),
    (c"wait", wait),
    (c"wakeup", wakeup),
];

/// The running task. It raises if that cannot block here, before anything has been sent.
#[inline(always)]
pub fn blocking_task(lua: Lua) -> TaskId {
    match lua.service().current.get() {
        Some(task) if lua.can_yield() => {
            abandon::end_stray_wait(lua, task);
            task
        }
        Some(_) => lua.fail("attempt to yield across a C-call boundary"),
        None => {
            lua.fail("attempt to yield from outside a coroutine; block only after skynet.start has begun")
        }
    }
}

/// Yields to the dispatcher. The outcome comes back through [`take_wake`], not on the stack.
#[inline(always)]
pub fn suspend(lua: Lua, then: Continuation) -> i32 {
    let service = lua.service();
    if service.current.get().is_some_and(|id| service.tasks.with(|tasks| tasks[id].thread == Some(lua))) {
        return lua.yield_then(0, 0, then);
    }
    lua.push_text(abandon::SUSPEND);
    lua.yield_then(1, 0, then)
}

#[inline(always)]
pub fn take_wake(lua: Lua) -> Wake {
    let Some(wake) = lua.service().wake.take() else {
        lua.fail("a coroutine that skynet had blocked was resumed by other code; use skynet.coroutine")
    };
    abandon::note_resumed(lua);
    wake
}

/// Gives a task the top `count` values, a function and its arguments, and pushes its coroutine.
fn new_task(lua: Lua, count: i32) -> TaskId {
    let Some((id, thread)) = pool::take(lua) else { lua.fail("not enough memory") };
    if !thread.try_reserve(count) {
        pool::give_back(lua, id);
        lua.fail("not enough memory");
    }
    lua.move_to(thread, count);
    pool::push_thread(lua, id);
    id
}

extern "C" fn fork(lua: Lua) -> i32 {
    if lua.is_absent(1) {
        lua.check_type(1, ffi::FUNCTION);
    }
    let id = new_task(lua, lua.top());
    lua.service().tasks.with(|tasks| tasks.fork(id));
    1
}

/// A fork that starts before this returns.
pub extern "C" fn fork_now(lua: Lua) -> i32 {
    run_now(lua, new_task(lua, lua.top()));
    0
}

/// Centiseconds, or text for the core, such as "16ms".
#[derive(Clone, Copy)]
pub enum Delay<'a> {
    Ticks(i32),
    Text(&'a CStr),
}

fn check_delay(lua: &Lua, index: i32) -> Delay<'_> {
    if lua.type_of(index) == ffi::STRING && !lua.is_numeric(index) {
        return Delay::Text(lua.check_text(index));
    }
    Delay::Ticks(lua.check_integer(index).clamp(0, i32::MAX.into()) as i32)
}

fn start_timer(lua: Lua, id: TaskId, delay: Delay, wait: Wait) {
    let context = lua.service().context;
    let mut digits = [0; size_of::<itoa::Buffer>()];
    let text = match delay {
        Delay::Text(text) => text,
        Delay::Ticks(ticks) => {
            digits
                .iter_mut()
                .zip(itoa::Buffer::new().format(ticks).bytes())
                .for_each(|(to, digit)| *to = digit);
            CStr::from_bytes_until_nul(&digits).unwrap_or_default()
        }
    };
    lua.service().tasks.with(|tasks| {
        let session = tasks.new_timer_session(context, || {
            context.integer_command(c"TIMEOUT", Some(text)).expect("TIMEOUT answers with a session") as i32
        });
        tasks.wait(id, session, wait);
    });
}

/// Runs the top `count` values, a function and its arguments, after a delay. Pushes the coroutine.
pub fn run_later(lua: Lua, delay: Delay, count: i32) -> TaskId {
    let id = new_task(lua, count);
    start_timer(lua, id, delay, Wait::Timeout);
    id
}

extern "C" fn timeout(lua: Lua) -> i32 {
    let delay = check_delay(&lua, 1);
    if lua.is_absent(2) {
        lua.check_type(2, ffi::FUNCTION);
    }
    lua.set_top(2);
    run_later(lua, delay, 1);
    1
}

/// The token at `index`, or else the running coroutine.
fn check_free_token(lua: Lua, index: i32) -> Token {
    let token = if lua.is_truthy(index) { Token::of(lua, index) } else { Token::of_thread(lua) };
    if lua.service().tasks.with(|tasks| tasks.is_sleeping(token)) {
        lua.fail("token duplicative");
    }
    token
}

extern "C" fn sleep(lua: Lua) -> i32 {
    start_timer(lua, blocking_task(lua), check_delay(&lua, 1), Wait::Sleep(check_free_token(lua, 2)));
    suspend(lua, after_sleep)
}

extern "C" fn after_sleep(lua: Lua, _: i32, _: isize) -> i32 {
    if take_wake(lua) == Wake::Reply {
        return 0;
    }
    lua.push_text(c"BREAK");
    1
}

extern "C" fn give_way(lua: Lua) -> i32 {
    lua.set_top(0);
    lua.push_integer(0);
    sleep(lua)
}

/// Blocks until the token is woken. A session names the wait in `skynet.task`.
pub fn wait_for(lua: Lua, task: TaskId, token: Token, then: Continuation) -> i32 {
    let service = lua.service();
    service.tasks.with(|tasks| {
        let session = tasks.new_session(service.context);
        tasks.wait(task, session, Wait::Wakeup(token));
    });
    suspend(lua, then)
}

extern "C" fn wait(lua: Lua) -> i32 {
    wait_for(lua, blocking_task(lua), check_free_token(lua, 1), after_wait)
}

extern "C" fn after_wait(lua: Lua, _: i32, _: isize) -> i32 {
    take_wake(lua);
    0
}

extern "C" fn wakeup(lua: Lua) -> i32 {
    let token = Token::of(lua, 1);
    let woken = lua.service().tasks.with(|tasks| tasks.wake(token));
    lua.push_bool(true);
    woken.into()
}
