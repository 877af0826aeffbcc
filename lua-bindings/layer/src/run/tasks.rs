//! The books of a service's coroutines: what each waits for, whom it owes a reply, and which runs next.
//! Nothing here calls Lua.

use super::Token;
use super::pool::KEPT;
use crate::ffi::{Context, Lua};
use crate::shrink::{SMALL_CAPACITY, shrink_map};
use foldhash::HashMap;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};

/// It holds until the current message is done: [`Tasks::compact`] renumbers the tasks.
#[derive(Clone, Copy, PartialEq)]
pub struct TaskId(NonZeroU32);

impl TaskId {
    fn at(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }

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
    /// The serial number tells its place in the queue from that of a fork that was killed.
    Forked(i64),
    Running,
    Waiting {
        session: i32,
        wait: Wait,
    },
}

impl State {
    /// Whether [`Tasks::compact`] keeps a task in this state.
    pub fn keeps_slot(self, id: TaskId) -> bool {
        id.number() <= KEPT || !matches!(self, Self::Idle(_))
    }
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
    pub state: State,
    /// The message that started it.
    pub request: Option<Request>,
    pub owes_reply: bool,
    /// Its wait began in a coroutine inside it.
    pub has_blocked_threads: bool,
    /// The socket that it is blocked on.
    pub socket: Option<i32>,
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
    waiting: u32,
    /// The sessions that a message will answer. Most services have one at a time, which skips the map.
    only_session: Option<(i32, TaskId)>,
    /// One of the three queues may have something.
    has_ready: bool,
    /// `calls_by_callee` is being kept up.
    indexes_calls: bool,
    sessions: HashMap<i32, TaskId>,
    sleepers: HashMap<Token, TaskId>,
    wakeups: VecDeque<Token>,
    failed_sessions: VecDeque<i32>,
    forks: VecDeque<(TaskId, i64)>,
    /// The callee and the session of each call. Only a service with many tasks that has lost a peer
    /// pays for it.
    calls_by_callee: BTreeSet<(Token, i32)>,
    /// Requests that `skynet.response` has taken over, by source and serial number.
    pub deferred: BTreeMap<(u32, i64), Request>,
    last_serial: i64,
    /// The task that runs the start function, until that returns.
    pub starter: Option<TaskId>,
    by_thread: HashMap<Lua, TaskId>,
    last_sample: u32,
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
    pub fn slots(&self) -> u32 {
        self.all.len() as u32
    }

    pub fn waiting(&self) -> u32 {
        self.waiting
    }

    pub fn add(&mut self) -> TaskId {
        let id = TaskId::at(self.all.len());
        self.all.push(Task {
            thread: None,
            state: State::Idle(None),
            request: None,
            owes_reply: false,
            has_blocked_threads: false,
            socket: None,
        });
        id
    }

    /// A different task each time, spread evenly over the slots.
    pub fn sample(&mut self) -> TaskId {
        /// 2^32 divided by the golden ratio, as in Fibonacci hashing.
        const STRIDE: u32 = 0x9e37_79b9;
        self.last_sample = self.last_sample.wrapping_add(STRIDE);
        TaskId::at(((u64::from(self.last_sample) * u64::from(self.slots())) >> u32::BITS) as usize)
    }

    /// Drops the slots of the idle spares, and numbers the other tasks again in the same order.
    pub fn compact(&mut self) {
        let kept: Vec<_> = self.ids().filter(|&id| self[id].state.keeps_slot(id)).collect();
        // An abandoned session or a killed fork may name any task: the task's state tells them apart.
        let renumber = |id: &mut TaskId| {
            *id = TaskId::at(kept.binary_search_by_key(&id.number(), |kept| kept.number()).unwrap_or(0));
        };
        let mut old_ids = (0..).map(TaskId::at);
        self.all.retain(|task| old_ids.next().is_some_and(|id| task.state.keeps_slot(id)));
        self.all.shrink_to_fit();
        self.sleepers.shrink_to_fit();
        self.sessions.values_mut().chain(self.sleepers.values_mut()).for_each(renumber);
        self.only_session.iter_mut().map(|(_, id)| id).chain(&mut self.starter).for_each(renumber);
        self.forks.iter_mut().map(|(id, _)| id).for_each(renumber);

        (self.first_idle, self.by_thread) = (None, HashMap::default());
        for (index, task) in self.all.iter_mut().enumerate().rev() {
            self.by_thread.extend(task.thread.map(|thread| (thread, TaskId::at(index))));
            if let State::Idle(next) = &mut task.state {
                *next = self.first_idle.replace(TaskId::at(index));
            }
        }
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

    pub fn with_thread(&self, thread: Lua) -> Option<TaskId> {
        self.by_thread.get(&thread).copied()
    }

    /// The task with this coroutine, if it is waiting or has yet to start.
    pub fn parked_in(&self, thread: Lua) -> Option<TaskId> {
        let is_parked = |&id: &TaskId| matches!(self[id].state, State::Forked(_) | State::Waiting { .. });
        self.with_thread(thread).filter(is_parked)
    }

    /// The session that a task waits for.
    #[inline(always)]
    pub fn session_of(&self, id: TaskId) -> Option<i32> {
        match self[id].state {
            State::Waiting { session, .. } => Some(session),
            _ => None,
        }
    }

    /// The task that waits for a session. No message answers a `skynet.wait`, so those are searched.
    pub fn waiting_for(&self, session: i32) -> Option<TaskId> {
        let mut candidates = self.filed_under(session).into_iter().chain(self.sleepers.values().copied());
        candidates.find(|&id| self.session_of(id) == Some(session))
    }

    fn filed_under(&self, session: i32) -> Option<TaskId> {
        let only = self.only_session.filter(|&(only, _)| only == session).map(|(_, id)| id);
        only.or_else(|| self.sessions.get(&session).copied())
    }

    /// The task after `id`, or the first.
    pub fn after(&self, id: Option<TaskId>) -> Option<TaskId> {
        let passed = id.map_or(0, TaskId::number);
        (passed < self.slots()).then(|| TaskId::at(passed as usize))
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
        self.waiting += 1;
        match wait {
            Wait::Sleep(token) | Wait::Wakeup(token) => _ = self.sleepers.insert(token, id),
            Wait::Call(callee) if self.indexes_calls => _ = self.calls_by_callee.insert((callee, session)),
            _ => {}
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
        let State::Waiting { session, wait } = state else { return };
        self.waiting -= 1;
        match wait {
            Wait::Sleep(token) | Wait::Wakeup(token) => _ = self.sleepers.remove(&token),
            Wait::Call(callee) if self.indexes_calls => _ = self.calls_by_callee.remove(&(callee, session)),
            _ => {}
        }
    }

    /// Closes a session, for the message that answers it.
    #[inline(always)]
    pub fn claim(&mut self, session: i32) -> Claim {
        let only = self.only_session.take_if(|(only, _)| *only == session);
        let filed = only.map(|(_, id)| id).or_else(|| {
            shrink_map(&mut self.sessions);
            self.sessions.remove(&session)
        });
        match filed {
            Some(id) if self.session_of(id) == Some(session) => Claim::Task(id),
            Some(_) => Claim::Abandoned,
            None => Claim::Unknown,
        }
    }

    pub fn fork(&mut self, id: TaskId) {
        let serial = self.new_serial();
        self[id].state = State::Forked(serial);
        self.forks.push_back((id, serial));
        self.has_ready = true;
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
        let Some(id) = self.filed_under(session) else { return };
        if !matches!(self[id].state, State::Waiting { session: its, wait: Wait::Timeout | Wait::Sleep(_) } if its == session)
        {
            self.failed_sessions.push_back(session);
            self.has_ready = true;
        }
    }

    /// The callee and the session of each call in flight.
    pub fn calls(&self) -> impl Iterator<Item = (Token, i32)> {
        self.all.iter().filter_map(|task| match task.state {
            State::Waiting { session, wait: Wait::Call(callee) } => Some((callee, session)),
            _ => None,
        })
    }

    /// A service is gone: calls to it fail, and its requests need no reply.
    pub fn forget_service(&mut self, gone: Token) {
        if let Token::Integer(handle) = gone
            && let Ok(source) = u32::try_from(handle)
        {
            self.deferred.extract_if((source, i64::MIN)..=(source, i64::MAX), |_, _| true).for_each(drop);
        }
        if !self.indexes_calls {
            self.calls_by_callee = self.calls().collect();
        }
        let its_calls = (gone, i32::MIN)..=(gone, i32::MAX);
        let failed: Vec<_> = self.calls_by_callee.extract_if(its_calls, |_| true).collect();
        failed.into_iter().for_each(|(_, session)| self.fail_call(session));
        // With so few tasks, making the index for each loss costs less than keeping it up.
        self.indexes_calls = self.slots() > KEPT;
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
        while let Some((id, serial)) = self.forks.pop_front() {
            if self[id].state == State::Forked(serial) {
                return Some((id, None));
            }
        }
        self.has_ready = false;
        self.wakeups.shrink_to(SMALL_CAPACITY);
        self.failed_sessions.shrink_to(SMALL_CAPACITY);
        self.forks.shrink_to(SMALL_CAPACITY);
        None
    }
}
