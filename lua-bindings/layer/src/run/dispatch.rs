//! From a message to the coroutines that it lets run. Nothing here may raise.

use super::serve::serve;
use super::tasks::Claim;
use super::{Request, State, TaskId, Token, Wake, abandon, pool};
use crate::ffi::{self, Lua, Message, PTYPE_ERROR, PTYPE_RESPONSE, PTYPE_SOCKET, Resumed};
use crate::service::{Service, Slot};
use crate::socket;

#[inline(always)]
pub fn receive(service: &Service, message: Message) {
    let Some(main) = service.main.get() else { return };
    if service.has_callback.get() {
        call_callback(main, message)
    } else {
        deliver(main, message)
    }
    if pool::is_mostly_idle(main) {
        trim_pool(main);
    }
}

#[cold]
fn trim_pool(main: Lua) {
    pool::trim(main);
    // A finalizer may have forked meanwhile.
    run_ready(main, None);
}

#[cold]
fn call_callback(main: Lua, message: Message) {
    main.push_function(traceback);
    Slot::Callback.push(main);
    main.push_integer(message.kind);
    main.push_span(message.data);
    main.push_integer(message.session);
    main.push_integer(message.source);
    if !main.while_running(|| main.try_call(5, 0, 1)) {
        report(main);
    }
    main.set_top(0);
}

/// `host` is the thread that is running now, and `message` is the service's current one.
#[inline(always)]
pub fn deliver(host: Lua, message: Message) {
    let service = host.service();
    let first = match message.kind {
        PTYPE_RESPONSE => match service.tasks.with(|tasks| tasks.claim(message.session)) {
            Claim::Task(id) => Some((id, Some(Wake::Reply))),
            Claim::Abandoned => None,
            Claim::Unknown => begin(host, None),
        },
        PTYPE_ERROR => {
            service.tasks.with(|tasks| match message.session {
                0 => tasks.forget_service(Token::Integer(message.source.into())),
                session => tasks.fail_call(session),
            });
            None
        }
        PTYPE_SOCKET if socket::absorb(service) => None,
        _ => begin(host, Some(Request { session: message.session, source: message.source })),
    };
    run_ready(host, first);
}

#[inline(always)]
fn run_ready(host: Lua, mut next: Option<(TaskId, Option<Wake>)>) {
    let service = host.service();
    while !service.exited.get()
        && let Some((id, wake)) = next.take().or_else(|| service.tasks.with(|tasks| tasks.next_ready()))
    {
        run(host, id, wake);
    }
}

/// Runs a new task from inside another, until it blocks.
pub fn run_now(host: Lua, id: TaskId) {
    run(host, id, None);
}

/// Prepares a task to serve the current message.
#[inline(always)]
fn begin(host: Lua, request: Option<Request>) -> Option<(TaskId, Option<Wake>)> {
    let service = host.service();
    let Some((id, thread)) = pool::take(host) else {
        request.map(|request| service.refuse(request));
        log_failure(service, b"not enough memory");
        return None;
    };
    service.tasks.with(|tasks| (tasks[id].request, tasks[id].owes_reply) = (request, request.is_some()));
    thread.push_function(serve);
    Some((id, None))
}

#[inline(always)]
fn run(host: Lua, id: TaskId, wake: Option<Wake>) {
    let service = host.service();
    let thread = service.tasks.with(|tasks| {
        tasks.stop_waiting(id);
        tasks[id].thread.expect("a task that is not idle has a coroutine")
    });
    // One that has not started holds its function and its arguments, and has nothing to wake from.
    let (arguments, wake) = if thread.has_yielded() { (0, wake) } else { ((thread.top() - 1).max(0), None) };
    let outer = service.current.replace(Some(id));
    service.wake.set(wake);
    let resumed = thread.resume(host, arguments);
    service.wake.set(None);
    match resumed {
        Resumed::Returned(results) => {
            if results > 0 {
                thread.set_top(0);
            }
            abandon::end_stray_wait(host, id);
            pool::give_back(host, id);
        }
        Resumed::Yielded(0)
            if service.tasks.with(|tasks| matches!(tasks[id].state, State::Waiting { .. })) => {}
        _ => end_abnormally(host, id, resumed),
    }
    service.current.set(outer);
}

#[cold]
fn end_abnormally(host: Lua, id: TaskId, resumed: Resumed) {
    let service = host.service();
    if let Resumed::Yielded(values) = resumed {
        let (waits, thread) =
            service.tasks.with(|tasks| (matches!(tasks[id].state, State::Waiting { .. }), tasks[id].thread));
        // A coroutine inside it has blocked, and its yield has been passed on.
        if waits && let Some(thread) = thread {
            return thread.pop(values);
        }
        if service.exited.get() {
            return pool::discard(host, id);
        }
    }
    pool::push_thread(host, id);
    host.protect(describe_failure, 1, 1);
    pool::discard(host, id);
    report(host);
}

/// Takes a coroutine that has failed, or has yielded to nobody.
extern "C" fn describe_failure(lua: Lua) -> i32 {
    let Some(thread) = lua.thread(1) else { return 0 };
    if thread.has_yielded() {
        lua.push_text(c"attempt to yield a coroutine of skynet's; yield only inside skynet.coroutine.resume");
    } else {
        thread.move_to(lua, 1);
        // Closing the coroutine passes its variables the error that is on top.
        lua.push_copy(-1);
        lua.move_to(thread, 1);
        lua.push_description(-1);
    }
    lua.push_traceback(thread, lua.check_text(-1), 0);
    1
}

/// A message handler.
pub extern "C" fn traceback(lua: Lua) -> i32 {
    lua.push_description(1);
    lua.push_traceback(lua, lua.check_text(-1), 1);
    1
}

/// Pops an error and logs it.
fn report(lua: Lua) {
    let text = if lua.type_of(-1) == ffi::STRING { lua.string(-1) } else { b"(no error message)" };
    log_failure(lua.service(), text);
    lua.pop(1);
}

/// In skynet's format, red included, which log watchers match.
fn log_failure(service: &Service, text: &[u8]) {
    let (source, session, size) =
        service.message.with(|message| (message.source, message.session, message.data.len()));
    let head = format!("lua call [{source:x} to :{:x} : {session} msgsz = {size}] error : ", service.handle);
    service.context.log([head.as_bytes(), b"\x1b[31m", text, b"\x1b[0m"].concat());
}
