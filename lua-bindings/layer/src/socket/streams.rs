//! Reading connections: data goes from the core to an inbox, and from there to the blocked reader.

use super::inbox::{Inbox, Want};
use crate::api::threads::{blocking_task, take_wake, wait_for};
use crate::ffi::Lua;
use crate::ffi::socket::{skynet_socket_close, skynet_socket_pause, skynet_socket_start};
use crate::run::{TaskId, Token, abandon};
use crate::service::Service;
use crate::shrink::shrink_map;

/// As in skynet: with more than this unread and unwanted, the socket is paused.
const PAUSE_ABOVE: usize = 128 << 10;

pub extern "C" fn open(lua: Lua) -> i32 {
    lua.push_library(&[&[
        (c"attach", attach),
        (c"finish", finish),
        (c"detach", detach),
        (c"pause", pause),
        (c"limit", limit),
        (c"read", read),
        (c"readline", readline),
        (c"readall", readall),
        (c"block", block),
    ]])
}

/// Takes in the current message if it is data for an inbox. Lua gets the others.
pub fn absorb(service: &Service) -> bool {
    let Some(id) = service.message.socket_with_data() else { return false };
    service.inboxes.with(|inboxes| {
        let Some(inbox) = inboxes.get_mut(&id) else { return false };
        inbox.append(service.message.take_socket_data());
        let size = inbox.len();
        if inbox.limit.is_some_and(|limit| size > limit)
            && !matches!(inbox.reader, Some((_, Want::Count(_) | Want::Anything | Want::Arrival)))
        {
            service.context.log(format!("socket buffer overflow: fd={id} size={size}"));
            skynet_socket_close(service.context, id);
            return true;
        }
        let satisfied = inbox.satisfied_reader();
        if size > PAUSE_ABOVE && (satisfied.is_some() || inbox.reader.is_none()) {
            stop_reading(service, id, inbox, &format!(" size : {size}"));
        }
        satisfied.map(|reader| service.tasks.with(|tasks| tasks.wake(reader)));
        true
    })
}

/// False if it was paused already.
fn stop_reading(service: &Service, id: i32, inbox: &mut Inbox, detail: &str) -> bool {
    let was_reading = !std::mem::replace(&mut inbox.paused, true);
    if was_reading {
        service.context.log(format!("Pause socket ({id}){detail}"));
        skynet_socket_pause(service.context, id);
    }
    was_reading
}

/// For the id that is the first argument.
fn with_inbox<T>(lua: Lua, change: impl FnOnce(i32, &mut Inbox) -> T) -> Option<T> {
    let id = lua.check_integer(1) as i32;
    lua.service().inboxes.with(|inboxes| inboxes.get_mut(&id).map(|inbox| change(id, inbox)))
}

fn fail_not_open(lua: Lua) -> ! {
    lua.fail(format!("socket {} is not an open connection of this service", lua.integer(1)))
}

extern "C" fn attach(lua: Lua) -> i32 {
    let id = lua.check_integer(1) as i32;
    lua.service().inboxes.with(|inboxes| _ = inboxes.insert(id, Inbox::default()));
    0
}

/// Marks the end of the stream.
extern "C" fn finish(lua: Lua) -> i32 {
    let reader = with_inbox(lua, |_, inbox| {
        let was_open = !std::mem::replace(&mut inbox.ended, true);
        inbox.reader.as_ref().filter(|_| was_open).map(|&(token, _)| token)
    });
    reader.flatten().map(|reader| lua.service().tasks.with(|tasks| tasks.wake(reader)));
    0
}

extern "C" fn detach(lua: Lua) -> i32 {
    finish(lua);
    with_inbox(lua, |_, inbox| inbox.detached = true);
    drop_if_detached(lua.service(), lua.integer(1) as i32);
    0
}

fn drop_if_detached(service: &Service, id: i32) {
    service.inboxes.with(|inboxes| {
        if inboxes.get(&id).is_some_and(|inbox| inbox.detached && inbox.reader.is_none()) {
            inboxes.remove(&id);
            shrink_map(inboxes);
        }
    });
}

/// For a task that gives up its wait.
pub fn forget_reader(service: &Service, task: TaskId) {
    let (Some(id), thread) = service.tasks.with(|tasks| (tasks[task].socket.take(), tasks[task].thread))
    else {
        return;
    };
    service.inboxes.with(|inboxes| {
        if let Some(inbox) = inboxes.get_mut(&id).filter(|inbox| inbox.reading_task == thread) {
            inbox.reader = None;
        }
    });
    drop_if_detached(service, id);
}

extern "C" fn pause(lua: Lua) -> i32 {
    lua.push_bool(with_inbox(lua, |id, inbox| stop_reading(lua.service(), id, inbox, "")) == Some(true));
    1
}

extern "C" fn limit(lua: Lua) -> i32 {
    let limit = lua.is_truthy(2).then(|| lua.number(2) as usize);
    with_inbox(lua, |_, inbox| inbox.limit = limit).unwrap_or_else(|| fail_not_open(lua));
    0
}

enum Outcome {
    Bytes(Vec<u8>),
    /// The stream ended first, with these bytes left.
    Short(Vec<u8>),
    Flag(bool),
}

/// Pushes an outcome. This is the last use of its bytes, so none are in a frame when Lua allocates.
fn push(lua: Lua, outcome: Outcome) -> i32 {
    let (results, bytes) = match outcome {
        Outcome::Flag(flag) => {
            lua.push_bool(flag);
            return 1;
        }
        Outcome::Bytes(bytes) => (1, bytes),
        Outcome::Short(bytes) => (2, bytes),
    };
    lua.push_bool(false);
    lua.push_owned(bytes);
    results
}

/// What a read gives if it does not wait (any longer).
fn settle(inbox: &mut Inbox, mut want: Want) -> Outcome {
    match want {
        Want::Arrival => Outcome::Flag(!inbox.ended),
        Want::Everything => Outcome::Bytes(inbox.take_all()),
        _ => inbox.take(&mut want).map_or_else(|| Outcome::Short(inbox.take_all()), Outcome::Bytes),
    }
}

/// `make_want` runs where Lua cannot raise, since a want may own its separator.
fn receive(lua: Lua, make_want: impl Fn() -> Want + Copy) -> i32 {
    let at_once = with_inbox(lua, |_, inbox| match make_want() {
        Want::Everything if inbox.ended && inbox.len() == 0 => Some(Outcome::Flag(false)),
        want if inbox.ended => Some(settle(inbox, want)),
        Want::Arrival => None,
        mut want => inbox.take(&mut want).map(Outcome::Bytes),
    });
    match at_once {
        Some(Some(outcome)) => return push(lua, outcome),
        Some(None) => {}
        None => fail_not_open(lua),
    }

    let service = lua.service();
    if service.current.get().is_some_and(|task| abandon::end_stray_wait(lua, task)) {
        // The variables that were closed may have read or ended the stream.
        return receive(lua, make_want);
    }
    let (task, token) = (blocking_task(lua), Token::of_thread(lua));
    let is_only_reader = with_inbox(lua, |id, inbox| {
        if inbox.reader.is_some() {
            return false;
        }
        if std::mem::take(&mut inbox.paused) {
            service.context.log(format!("Resume socket ({id})"));
            skynet_socket_start(service.context, id);
        }
        inbox.reader = Some((token, make_want()));
        service.tasks.with(|tasks| (tasks[task].socket, inbox.reading_task) = (Some(id), tasks[task].thread));
        true
    });
    if is_only_reader != Some(true) {
        lua.fail(format!("another coroutine is reading socket {}", lua.integer(1)));
    }
    wait_for(lua, task, token, after_waiting)
}

extern "C" fn after_waiting(lua: Lua, _: i32, _: isize) -> i32 {
    let (service, token) = (lua.service(), Token::of_thread(lua));
    let take_reader = |inbox: &mut Inbox| inbox.reader.take_if(|(reader, _)| *reader == token);
    if service.wake.get().is_none() {
        // Other code has resumed it, so the next line raises.
        with_inbox(lua, |_, inbox| _ = take_reader(inbox));
    }
    take_wake(lua);
    service.current.get().inspect(|&task| service.tasks.with(|tasks| tasks[task].socket = None));
    let settled =
        with_inbox(lua, |_, inbox| take_reader(inbox).map(|(_, want)| (settle(inbox, want), inbox.detached)));
    let (outcome, detached) = settled.flatten().unwrap_or((Outcome::Short(Vec::new()), false));
    if detached {
        drop_if_detached(service, lua.integer(1) as i32);
    }
    push(lua, outcome)
}

extern "C" fn read(lua: Lua) -> i32 {
    if lua.is_absent(2) {
        return receive(lua, || Want::Anything);
    }
    let count =
        usize::try_from(lua.check_integer(2)).unwrap_or_else(|_| lua.fail("cannot read a negative size"));
    receive(lua, || Want::Count(count))
}

extern "C" fn readline(lua: Lua) -> i32 {
    let separator = if lua.is_truthy(2) { lua.check_bytes(2) } else { b"\n" };
    receive(lua, || Want::Line { separator: separator.into(), scanned: 0 })
}

extern "C" fn readall(lua: Lua) -> i32 {
    receive(lua, || Want::Everything)
}

extern "C" fn block(lua: Lua) -> i32 {
    if with_inbox(lua, |_, _| ()).is_none() {
        return push(lua, Outcome::Flag(false));
    }
    receive(lua, || Want::Arrival)
}
