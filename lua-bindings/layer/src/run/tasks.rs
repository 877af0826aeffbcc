//! The books of a service's coroutines: what each waits for, whom it owes a reply, and which runs next.
//! Nothing here calls Lua.

use super::Token;
use crate::ffi::{Context, Lua};
use foldhash::HashMap;
use std::collections::{BTreeMap, VecDeque};
use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, PartialEq)]
pub struct TaskId(NonZeroU32);

impl TaskId {
    /// From 1.
    pub fn number(self) -> u32 {
        self.0.get()
    }
}

/// Session 0 wants no reply.
#[derive(Clone, Copy)]
pub struct Request {
    pub session: i32,
    pub source: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wait {
    /// For a reply from this service.
    Call(Token),
    /// For a timer, before it starts.
    Timeout,
    /// For a timer or a wakeup.
    Sleep(Token),
    Wakeup(Token),
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    /// In the pool, ahead of this one.
    Idle(Option<TaskId>),
    Forked,
    Running,
    Waiting {
        session: i32,
        wait: Wait,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wake {
    /// The service's current message is the reply or the timer.
    Reply,
    Failure,
    Wakeup,
}

pub struct Task {
    /// `None` once it has been thrown away. Changed through [`Tasks::set_thread`].
    pub thread: Option<Lua>,
    /// The registry key that keeps the coroutine alive.
    pub anchor: i32,
    pub state: State,
    /// The message that started it.
    pub request: Option<Request>,
    pub owes_reply: bool,
    /// The socket that it last blocked on, or 0.
    pub socket: i32,
}

pub enum Claim {
    Task(TaskId),
    /// Its task has stopped waiting.
    Abandoned,
    Unknown,
}

#[derive(Default)]
#[repr(C)]
pub struct Tasks {
    all: Vec<Task>,
    first_idle: Option<TaskId>,
    last_session: i32,
    /// The sessions that a message will answer. Most services have one at a time, which skips the map.
    only_session: Option<(i32, TaskId)>,
    /// One of the three queues may have something.
    has_ready: bool,
    sessions: HashMap<i32, TaskId>,
    sleepers: HashMap<Token, TaskId>,
    wakeups: VecDeque<Token>,
    failed_sessions: VecDeque<i32>,
    forks: VecDeque<TaskId>,
    /// Requests that `skynet.response` has taken over, by serial number.
    pub deferred: BTreeMap<i64, Request>,
    last_serial: i64,
    /// The task that runs the start function, until that returns.
    pub starter: Option<TaskId>,
    by_thread: HashMap<Lua, TaskId>,
}

impl Index<TaskId> for Tasks {
    type Output = Task;

    #[inline(always)]
    fn index(&self, id: TaskId) -> &Task {
        &self.all[id.number() as usize - 1]
    }
}

impl IndexMut<TaskId> for Tasks {
    #[inline(always)]
    fn index_mut(&mut self, id: TaskId) -> &mut Task {
        &mut self.all[id.number() as usize - 1]
    }
}

impl Tasks {
    pub fn add(&mut self, anchor: i32) -> TaskId {
        let id = TaskId(NonZeroU32::MIN.saturating_add(self.all.len() as u32));
        self.all.push(Task {
            thread: None,
            anchor,
            state: State::Idle(None),
            request: None,
            owes_reply: false,
            socket: 0,
        });
        id
    }

    /// Returns the coroutine that the task had.
    pub fn set_thread(&mut self, id: TaskId, thread: Option<Lua>) -> Option<Lua> {
        let old = std::mem::replace(&mut self[id].thread, thread);
        // The address of a spare that was collected may be another task's by now.
        if let Some(old) = old.filter(|old| self.by_thread.get(old) == Some(&id)) {
            self.by_thread.remove(&old);
        }
        self.by_thread.extend(thread.map(|thread| (thread, id)));
        old
    }

    /// The task with this coroutine, if it is waiting or has yet to start.
    pub fn parked_in(&self, thread: Lua) -> Option<TaskId> {
        let is_parked = |&id: &TaskId| matches!(self[id].state, State::Forked | State::Waiting { .. });
        self.by_thread.get(&thread).copied().filter(is_parked)
    }

    /// The task after `id`, or the first.
    pub fn after(&self, id: Option<TaskId>) -> Option<TaskId> {
        let passed = id.map_or(0, TaskId::number);
        ((passed as usize) < self.all.len()).then(|| TaskId(NonZeroU32::MIN.saturating_add(passed)))
    }

    pub fn ids(&self) -> impl Iterator<Item = TaskId> {
        std::iter::successors(self.after(None), |&id| self.after(Some(id)))
    }

    #[inline(always)]
    pub fn take_idle(&mut self) -> Option<TaskId> {
        let id = self.first_idle?;
        let State::Idle(next) = self[id].state else { unreachable!("the pool holds only idle tasks") };
        self.first_idle = next;
        self[id].state = State::Running;
        Some(id)
    }

    #[inline(always)]
    pub fn make_idle(&mut self, id: TaskId) {
        self.stop_waiting(id);
        let next = self.first_idle.replace(id);
        let task = &mut self[id];
        (task.state, task.request, task.owes_reply) = (State::Idle(next), None, false);
    }

    /// The request that a task has yet to answer. From now on that is the caller's job.
    #[inline(always)]
    pub fn take_request(&mut self, id: TaskId) -> Option<Request> {
        let task = &mut self[id];
        task.request.filter(|_| std::mem::take(&mut task.owes_reply))
    }

    pub fn new_serial(&mut self) -> i64 {
        self.last_serial += 1;
        self.last_serial
    }

    #[inline(always)]
    fn awaits(&self, session: i32) -> bool {
        self.only_session.is_some_and(|(only, _)| only == session)
            || !self.sessions.is_empty() && self.sessions.contains_key(&session)
    }

    /// Sessions wrap round, so one from long ago may still be in use.
    #[inline(always)]
    pub fn new_session(&mut self, context: Context) -> i32 {
        loop {
            self.last_session = context.new_session();
            if !self.awaits(self.last_session) {
                return self.last_session;
            }
        }
    }

    /// For a timer, whose session the core picks: `start` starts it and returns that session.
    pub fn new_timer_session(&mut self, context: Context, start: impl FnOnce() -> i32) -> i32 {
        while self.awaits(self.last_session.checked_add(1).unwrap_or(1)) {
            self.last_session = context.new_session();
        }
        self.last_session = start();
        self.last_session
    }

    pub fn is_sleeping(&self, token: Token) -> bool {
        self.sleepers.contains_key(&token)
    }

    #[inline(always)]
    pub fn wait(&mut self, id: TaskId, session: i32, wait: Wait) {
        self.stop_waiting(id);
        self[id].state = State::Waiting { session, wait };
        if let Wait::Sleep(token) | Wait::Wakeup(token) = wait {
            self.sleepers.insert(token, id);
        }
        match (wait, self.only_session) {
            (Wait::Wakeup(_), _) => {}
            (_, None) => self.only_session = Some((session, id)),
            _ => _ = self.sessions.insert(session, id),
        }
    }

    /// Its session stays filed, so that the late message is known for what it is.
    #[inline(always)]
    pub fn stop_waiting(&mut self, id: TaskId) {
        let state = std::mem::replace(&mut self[id].state, State::Running);
        if let State::Waiting { wait: Wait::Sleep(token) | Wait::Wakeup(token), .. } = state {
            self.sleepers.remove(&token);
        }
    }

    /// Closes a session, for the message that answers it.
    #[inline(always)]
    pub fn claim(&mut self, session: i32) -> Claim {
        let only = self.only_session.take_if(|(only, _)| *only == session);
        match only.map(|(_, id)| id).or_else(|| self.sessions.remove(&session)) {
            Some(id) if matches!(self[id].state, State::Waiting { session: its, .. } if its == session) => {
                Claim::Task(id)
            }
            Some(_) => Claim::Abandoned,
            None => Claim::Unknown,
        }
    }

    pub fn fork(&mut self, id: TaskId) {
        self[id].state = State::Forked;
        self.forks.push_back(id);
        self.has_ready = true;
    }

    pub fn cancel_fork(&mut self, id: TaskId) {
        if self[id].state == State::Forked {
            self.forks.iter().position(|&fork| fork == id).and_then(|place| self.forks.remove(place));
        }
    }

    /// False if nobody waits on the token.
    pub fn wake(&mut self, token: Token) -> bool {
        let sleeping = self.is_sleeping(token);
        if sleeping {
            self.wakeups.push_back(token);
            self.has_ready = true;
        }
        sleeping
    }

    /// Fails the call that has this session. A timer's session is left alone.
    pub fn fail_call(&mut self, session: i32) {
        let only = self.only_session.filter(|&(only, _)| only == session).map(|(_, id)| id);
        let Some(id) = only.or_else(|| self.sessions.get(&session).copied()) else { return };
        if !matches!(self[id].state, State::Waiting { session: its, wait: Wait::Timeout | Wait::Sleep(_) } if its == session)
        {
            self.failed_sessions.push_back(session);
            self.has_ready = true;
        }
    }

    /// The session and the callee of each call in flight.
    pub fn calls(&self) -> impl Iterator<Item = (i32, Token)> {
        self.all.iter().filter_map(|task| match task.state {
            State::Waiting { session, wait: Wait::Call(callee) } => Some((session, callee)),
            _ => None,
        })
    }

    /// A service is gone: calls to it fail, and its requests need no reply.
    pub fn forget_service(&mut self, gone: Token) {
        self.deferred.retain(|_, request| Token::Integer(request.source.into()) != gone);
        let calls: Vec<_> = self.calls().filter(|&(_, callee)| callee == gone).collect();
        calls.into_iter().for_each(|(session, _)| self.fail_call(session));
    }

    /// In skynet's order: wakeups, then failed calls, then forks.
    #[inline(always)]
    pub fn next_ready(&mut self) -> Option<(TaskId, Option<Wake>)> {
        if self.has_ready { self.pop_ready() } else { None }
    }

    fn pop_ready(&mut self) -> Option<(TaskId, Option<Wake>)> {
        while let Some(token) = self.wakeups.pop_front() {
            if let Some(&id) = self.sleepers.get(&token) {
                return Some((id, Some(Wake::Wakeup)));
            }
        }
        while let Some(session) = self.failed_sessions.pop_front() {
            if let Claim::Task(id) = self.claim(session) {
                return Some((id, Some(Wake::Failure)));
            }
        }
        self.has_ready = !self.forks.is_empty();
        self.forks.pop_front().map(|id| (id, None))
    }
}
