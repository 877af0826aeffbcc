//! One Lua service's state.

use crate::ffi::interrupt::Interrupt;
use crate::ffi::{
    Address, Body, Context, CurrentMessage, Lua, Memory, PTYPE_ERROR, PTYPE_RESPONSE, REGISTRY, Sent,
};
use crate::load::{cache, tree};
use crate::run::{Request, State, TaskId, Tasks, Wake};
use crate::socket::Inbox;
use foldhash::HashMap;
use std::cell::{Cell, RefCell};

/// A `RefCell` whose borrows cannot outlast one closure. That closure must not call Lua.
#[derive(Default)]
pub struct Guarded<T>(RefCell<T>);

impl<T> Guarded<T> {
    #[inline(always)]
    pub fn with<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        change(&mut self.0.borrow_mut())
    }
}

/// The fields that each message touches come first, to share cache lines.
#[repr(C)]
pub struct Service {
    pub context: Context,
    pub main: Cell<Option<Lua>>,
    pub message: CurrentMessage,
    /// The identity of the string "lua" while Lua code cannot have changed that protocol, else 0.
    pub stock_protocol_name: Cell<usize>,
    pub interrupt: Interrupt,
    pub current: Cell<Option<TaskId>>,
    pub handle: u32,
    /// Why the current task was resumed.
    pub wake: Cell<Option<Wake>>,
    /// Lua code has set a callback of its own, which may keep the messages.
    pub has_callback: Cell<bool>,
    pub keeps_messages: Cell<bool>,
    pub exited: Cell<bool>,
    pub tasks: Guarded<Tasks>,
    pub memory: Memory,

    pub inboxes: Guarded<HashMap<i32, Inbox>>,
    pub cache_mode: Cell<cache::Mode>,
    pub role: Cell<Option<tree::Role>>,
    pub script: Cell<Box<[u8]>>,
    /// From `skynet.memlimit`. It applies once the script's main chunk has run.
    pub wanted_limit: Cell<Option<usize>>,
    /// See [`Lua::push_owned`].
    pub bytes_for_lua: Cell<Vec<u8>>,
}

impl Service {
    pub fn new(context: Context) -> Self {
        Self {
            context,
            main: Cell::new(None),
            message: CurrentMessage::new(),
            stock_protocol_name: Cell::new(0),
            interrupt: Interrupt::default(),
            current: Cell::new(None),
            handle: context.handle(),
            wake: Cell::new(None),
            has_callback: Cell::new(false),
            keeps_messages: Cell::new(false),
            exited: Cell::new(false),
            tasks: Guarded::default(),
            memory: Memory::new(),
            inboxes: Guarded::default(),
            cache_mode: Cell::default(),
            role: Cell::new(None),
            script: Cell::default(),
            wanted_limit: Cell::new(None),
            bytes_for_lua: Cell::default(),
        }
    }

    #[inline(always)]
    pub fn send(&self, to: Address, kind: i32, session: i32, body: Body) -> Sent {
        self.context.send(self.handle, to, kind, session, body)
    }

    /// The request that the running task has yet to answer. From now on that is the caller's job.
    #[inline(always)]
    pub fn take_request(&self) -> Option<Request> {
        self.current.get().and_then(|id| self.tasks.with(|tasks| tasks.take_request(id)))
    }

    /// `visit` may call Lua.
    pub fn for_each_task(&self, mut visit: impl FnMut(TaskId, State)) {
        let mut last = None;
        while let Some((id, state)) =
            self.tasks.with(|tasks| tasks.after(last).map(|id| (id, tasks[id].state)))
        {
            visit(id, state);
            last = Some(id);
        }
    }

    /// A reply that is too large makes the call fail.
    #[inline(always)]
    pub fn answer(&self, request: Request, body: Body) -> Sent {
        let sent = self.send(Address::Handle(request.source), PTYPE_RESPONSE, request.session, body);
        if sent == Sent::TooLarge {
            self.refuse(request);
        }
        sent
    }

    /// Makes a call fail. False if nobody is waiting for it.
    pub fn refuse(&self, request: Request) -> bool {
        request.session != 0
            && self.send(Address::Handle(request.source), PTYPE_ERROR, request.session, Body::EMPTY)
                == Sent::Yes
    }
}

/// Lua values that native code needs, at fixed keys of the registry. An empty one holds `false`, so
/// setting one never allocates.
#[derive(Clone, Copy)]
pub enum Slot {
    /// The dispatch function of the "lua" protocol. Lua keeps the keys before this one.
    LuaHandler = 4,
    /// Classes by name and by id.
    Protocols,
    /// The string "__pairs".
    PairsKey,
    /// By task number, the coroutines that the collector must leave, and `false` for the others.
    Threads,
    /// A weak table of the pool's coroutines that may be collected.
    SpareThreads,
    /// For a task's coroutine, the one that is blocked inside it; for that one, the next; and so on.
    BlockedThreads,
    /// For each of those, its task's coroutine.
    BlockedIn,
    /// For each thread that is loading code, its list from `skynet.init`.
    InitLists,
    Callback,
    UnknownRequest,
    UnknownResponse,
}

impl Slot {
    pub fn reserve_all(lua: Lua) {
        for key in Self::LuaHandler as i32..=Self::UnknownResponse as i32 {
            lua.push_bool(false);
            assert_eq!(lua.anchor(), key, "a new registry gives out its keys in order");
        }
    }

    /// Returns the value's type.
    #[inline(always)]
    pub fn push(self, lua: Lua) -> i32 {
        lua.raw_get_at(REGISTRY, self as i64)
    }

    /// Pops the value.
    pub fn set(self, lua: Lua) {
        if lua.is_absent(-1) {
            lua.pop(1);
            lua.push_bool(false);
        }
        lua.raw_set_at(REGISTRY, self as i64);
    }
}
