//! A Lua thread's stack. Bytes that are borrowed from it last while their value stays on it. They borrow
//! the caller's `Lua`, so that they cannot be kept past the function's return or yield.

use super::core::{Body, optional_text};
use super::message::{Block, Message, Span};
use crate::service::Service;
use mlua_sys::*;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::{MaybeUninit, transmute};
use std::ptr::{NonNull, null, null_mut};

pub use mlua_sys::{
    LUA_MINSTACK as ROOM_OF_A_FUNCTION, LUA_MULTRET as ALL_RESULTS, LUA_REGISTRYINDEX as REGISTRY,
    LUA_RIDX_GLOBALS as GLOBALS_KEY, LUA_RIDX_MAINTHREAD as MAIN_THREAD_KEY, LUA_TBOOLEAN as BOOLEAN,
    LUA_TFUNCTION as FUNCTION, LUA_TLIGHTUSERDATA as POINTER, LUA_TNIL as NIL, LUA_TNUMBER as NUMBER,
    LUA_TSTRING as STRING, LUA_TTABLE as TABLE, LUA_TTHREAD as THREAD, lua_upvalueindex as upvalue,
};

unsafe extern "C" {
    /// mlua-sys declares it only when it builds Lua itself.
    fn lua_closethread(thread: *mut lua_State, from: *mut lua_State) -> c_int;
}

/// Returns how many results it has pushed.
pub type Function = extern "C" fn(Lua) -> i32;
/// Goes on with a function after a yield. It gets a status and the number that the function left.
pub type Continuation = extern "C" fn(Lua, i32, isize) -> i32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Lua(pub(super) NonNull<lua_State>);

#[derive(Clone, Copy, PartialEq)]
pub enum Resumed {
    /// With this many values.
    Returned(i32),
    Yielded(i32),
    /// With the error on top.
    Failed,
}

/// Methods that are one call of Lua's API, with the thread as its first argument.
macro_rules! forward {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?
        = $function:ident($($passed:expr),*) $(=> $convert:expr)?;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name(self, $($argument: $type),*) $(-> $result)? {
            // SAFETY: the thread is alive, and the caller keeps the stack's discipline.
            let result = unsafe { $function(self.raw(), $($passed),*) };
            $(let result = $convert(result);)?
            result
        }
    )*};
}

fn ignore<T>(_: T) {}

fn is_true(result: c_int) -> bool {
    result != 0
}

fn is_ok(status: c_int) -> bool {
    status == LUA_OK
}

/// These never raise.
impl Lua {
    forward! {
        fn top() -> i32 = lua_gettop();
        fn set_top(index: i32) = lua_settop(index);
        fn pop(count: i32) = lua_pop(count);
        fn insert(index: i32) = lua_insert(index);
        fn remove(index: i32) = lua_remove(index);
        fn replace(index: i32) = lua_replace(index);
        fn try_reserve(slots: i32) -> bool = lua_checkstack(slots) => is_true;
        fn move_to(other: Lua, count: i32) = lua_xmove(other.raw(), count);
        fn type_of(index: i32) -> i32 = lua_type(index);
        fn is_absent(index: i32) -> bool = lua_isnoneornil(index) => is_true;
        fn is_integer(index: i32) -> bool = lua_isinteger(index) => is_true;
        fn is_numeric(index: i32) -> bool = lua_isnumber(index) => is_true;
        fn is_truthy(index: i32) -> bool = lua_toboolean(index) => is_true;
        /// 0 if the value is not one.
        fn integer(index: i32) -> i64 = lua_tointeger(index);
        fn number(index: i32) -> f64 = lua_tonumber(index);
        /// A pointer's value, or an object's address.
        fn identity(index: i32) -> usize = lua_topointer(index) => <*const c_void>::expose_provenance;
        fn thread(index: i32) -> Option<Lua> = lua_tothread(index) => |raw| NonNull::new(raw).map(Lua);
        fn raw_len(index: i32) -> usize = lua_rawlen(index);
        fn push_nil() = lua_pushnil();
        fn push_bool(value: bool) = lua_pushboolean(value.into());
        fn push_integer(value: impl Into<i64>) = lua_pushinteger(value.into());
        fn push_number(value: f64) = lua_pushnumber(value);
        fn push_pointer(value: usize) = lua_pushlightuserdata(std::ptr::with_exposed_provenance_mut(value));
        fn push_copy(index: i32) = lua_pushvalue(index);
        /// True for the main thread.
        fn push_self() -> bool = lua_pushthread() => is_true;
        fn push_metatable(index: i32) -> bool = lua_getmetatable(index) => is_true;
        fn set_metatable(index: i32) = lua_setmetatable(index) => ignore;
        fn raw_get(table: i32) -> i32 = lua_rawget(table);
        fn raw_get_at(table: i32, key: i64) -> i32 = lua_rawgeti(table, key);
        fn can_yield() -> bool = lua_isyieldable() => is_true;
        fn has_yielded() -> bool = lua_status() => |status| status == LUA_YIELD;
        fn has_failed() -> bool = lua_status() => |status| status > LUA_YIELD;
        /// False with the error on top.
        fn try_call(arguments: i32, results: i32, handler: i32) -> bool
            = lua_pcall(arguments, results, handler) => is_ok;
        /// Pushes the function, or the error and gives false.
        fn load_bytes(code: &[u8], name: &CStr) -> bool
            = luaL_loadbufferx(code.as_ptr().cast(), code.len(), name.as_ptr(), null()) => is_ok;
    }

    #[inline(always)]
    pub(super) fn raw(self) -> *mut lua_State {
        self.0.as_ptr()
    }

    #[inline(always)]
    pub fn service(&self) -> &Service {
        // SAFETY: `open_state` wrote it, each new thread copies it, and the service outlives its state.
        unsafe { &**lua_getextraspace(self.raw()).cast::<*const Service>() }
    }

    pub fn type_name(self, index: i32) -> &'static str {
        // SAFETY: the names are constants.
        unsafe { CStr::from_ptr(luaL_typename(self.raw(), index)) }.to_str().unwrap_or_default()
    }

    /// For a value that is known to be a string.
    #[inline(always)]
    pub fn string(&self, index: i32) -> &[u8] {
        let mut len = 0;
        // SAFETY: it gives null, or that many bytes.
        unsafe { Span::new(lua_tolstring(self.raw(), index, &mut len).cast(), len) }.bytes()
    }

    pub fn is_function(self, index: i32, function: Function) -> bool {
        self.type_of(index) == FUNCTION && self.identity(index) == function as usize
    }

    #[inline(always)]
    pub fn push_function(self, function: Function) {
        self.push_closure(function, 0);
    }

    pub fn push_context(self) {
        self.push_pointer(self.service().context.0.expose_provenance());
    }

    /// Pushes a pointer and a size.
    pub fn push_span(self, span: Span) {
        self.push_pointer(span.start().expose_provenance());
        self.push_integer(span.len() as i64);
    }

    /// The same for a block, which Lua code must free or send.
    pub fn push_block(self, block: Block) {
        self.push_pointer(block.start.expose_provenance());
        self.push_integer(block.len as i64);
    }

    /// Calls `function` on the top `arguments` values. False with the error on top.
    pub fn protect(self, function: Function, arguments: i32, results: i32) -> bool {
        self.push_function(function);
        self.insert(-arguments - 1);
        self.try_call(arguments, results, 0)
    }

    /// Whether it is running, or is waiting for a coroutine that it resumed.
    pub fn is_active(self) -> bool {
        let mut frame = MaybeUninit::uninit();
        // SAFETY: it only writes the record.
        unsafe { lua_status(self.raw()) == LUA_OK && lua_getstack(self.raw(), 0, frame.as_mut_ptr()) != 0 }
    }

    #[inline(always)]
    pub fn resume(self, from: Lua, arguments: i32) -> Resumed {
        let mut count = 0;
        // SAFETY: Lua itself refuses a thread that cannot be resumed.
        match self.while_running(|| unsafe { lua_resume(self.raw(), from.raw(), arguments, &mut count) }) {
            LUA_OK => Resumed::Returned(count),
            LUA_YIELD => Resumed::Yielded(count),
            _ => Resumed::Failed,
        }
    }

    /// Closes its variables and empties it, unless it is active. False with an error on its top.
    pub fn close(self, from: Lua) -> bool {
        // SAFETY: no frame of this thread is on the C stack.
        self.is_active() || is_ok(self.while_running(|| unsafe { lua_closethread(self.raw(), from.raw()) }))
    }

    /// The bytecode of the function on top.
    pub fn dump(self) -> Vec<u8> {
        unsafe extern "C-unwind" fn append(
            _: *mut lua_State,
            at: *const c_void,
            len: usize,
            to: *mut c_void,
        ) -> c_int {
            // SAFETY: `to` is the vector below, and Lua passes that many bytes.
            unsafe { (*to.cast::<Vec<u8>>()).extend(Span::new(at.cast(), len).bytes()) };
            0
        }
        let mut code = Vec::new();
        // SAFETY: dumping calls only `append`.
        unsafe { lua_dump(self.raw(), append, (&raw mut code).cast(), 0) };
        code
    }

    /// Pops the function on top, and gives "source:line" of its definition.
    pub fn pop_definition(self) -> Vec<u8> {
        // SAFETY: the record is plain data; with '>' Lua reads the function, whose source outlives this.
        let (source, line) = unsafe {
            let mut record: lua_Debug = std::mem::zeroed();
            lua_getinfo(self.raw(), c">S".as_ptr(), &mut record);
            (optional_text(record.source), record.linedefined)
        };
        [source.unwrap_or_default().to_bytes(), format!(":{line}").as_bytes()].concat()
    }
}

/// These can raise.
impl Lua {
    forward! {
        fn reserve(slots: i32) = luaL_checkstack(slots, null());
        fn check_type(index: i32, kind: i32) = luaL_checktype(index, kind);
        fn check_integer(index: i32) -> i64 = luaL_checkinteger(index);
        fn integer_or(index: i32, default: i64) -> i64 = luaL_optinteger(index, default);
        fn push_bytes(bytes: &[u8]) = lua_pushlstring(bytes.as_ptr().cast(), bytes.len()) => ignore;
        fn push_text(text: &CStr) = lua_pushstring(text.as_ptr()) => ignore;
        /// What `tostring` gives.
        fn push_description(index: i32) = luaL_tolstring(index, null_mut()) => ignore;
        fn push_traceback(of: Lua, message: &CStr, level: i32) = luaL_traceback(of.raw(), message.as_ptr(), level);
        /// "file:line: " of the caller.
        fn push_position() = luaL_where(1);
        fn push_table(items: i32, fields: i32) = lua_createtable(items, fields);
        fn push_thread() = lua_newthread() => ignore;
        /// Pushes `table[key]`, which it makes a table if it is not. True if it was.
        fn push_subtable(table: i32, key: &CStr) -> bool = luaL_getsubtable(table, key.as_ptr()) => is_true;
        fn concat(count: i32) = lua_concat(count);
        fn get(table: i32, key: &CStr) -> i32 = lua_getfield(table, key.as_ptr());
        fn get_at(table: i32, key: i64) -> i32 = lua_geti(table, key);
        fn set(table: i32, key: &CStr) = lua_setfield(table, key.as_ptr());
        fn get_global(name: &CStr) -> i32 = lua_getglobal(name.as_ptr());
        fn set_global(name: &CStr) = lua_setglobal(name.as_ptr());
        fn raw_set(table: i32) = lua_rawset(table);
        /// It cannot raise if the key has a value already.
        fn raw_set_at(table: i32, key: i64) = lua_rawseti(table, key);
        /// It raises only if the table has lost the key.
        fn next(table: i32) -> bool = lua_next(table) => is_true;
        /// Pops a value into a new key of the registry.
        fn anchor() -> i32 = luaL_ref(REGISTRY);
        fn call(arguments: i32, results: i32) = lua_call(arguments, results);
        /// Pops a value into a function's first upvalue. False, with no pop, if it has none.
        fn set_environment(function: i32) -> bool = lua_setupvalue(function, 1) => |name: *const c_char| !name.is_null();
        fn open_standard_libraries() = luaL_openlibs();
        /// Pushes the function, or the error and gives false. No path means stdin.
        fn load_file(path: Option<&CStr>, mode: Option<&CStr>) -> bool
            = luaL_loadfilex(path.map_or(null(), CStr::as_ptr), mode.map_or(null(), CStr::as_ptr)) => is_ok;
    }

    #[inline(always)]
    pub fn push_closure(self, function: Function, upvalues: i32) {
        // SAFETY: `Lua` is a transparent `*mut lua_State`, and Lua passes no null.
        unsafe { lua_pushcclosure(self.raw(), transmute::<Function, lua_CFunction>(function), upvalues) }
    }

    /// Sets fields of the table on top.
    pub fn set_functions(self, functions: &[(&CStr, Function)]) {
        for &(name, function) in functions {
            self.push_function(function);
            self.set(-2, name);
        }
    }

    /// Pushes a table of functions. Returns 1, as a module's opener does.
    pub fn push_library(self, parts: &[&[(&CStr, Function)]]) -> i32 {
        self.push_table(0, parts.iter().map(|part| part.len() as i32).sum());
        parts.iter().for_each(|part| self.set_functions(part));
        1
    }

    #[inline(always)]
    pub fn check_bytes(&self, index: i32) -> &[u8] {
        let mut len = 0;
        // SAFETY: it raises, or gives that many bytes.
        unsafe { Span::new(luaL_checklstring(self.raw(), index, &mut len).cast(), len) }.bytes()
    }

    /// A string, up to its first zero byte.
    pub fn check_text(&self, index: i32) -> &CStr {
        // SAFETY: it raises, or gives a string, which Lua ends with a zero.
        unsafe { CStr::from_ptr(luaL_checkstring(self.raw(), index)) }
    }

    pub fn optional_text(&self, index: i32) -> Option<&CStr> {
        (!self.is_absent(index)).then(|| self.check_text(index))
    }

    /// A string, or a pointer with its size after it. Only a light pointer is the caller's to give.
    #[inline]
    pub fn check_body(&self, index: i32) -> Body<'_> {
        match self.type_of(index) {
            STRING => Body::Lent(self.string(index)),
            POINTER => {
                let span = self.check_span(index);
                // SAFETY: Lua code passes a block here to give it up.
                Body::Given(unsafe { Block::from_raw(span.start(), span.len()) })
            }
            _ => self.fail(format!("invalid param {}", self.type_name(index))),
        }
    }

    /// The bytes of a string, or of a userdata or a pointer with its size after it.
    pub fn check_span(&self, index: i32) -> Span<'_> {
        let kind = self.type_of(index);
        let most = match kind {
            STRING => {
                let bytes = self.string(index);
                // SAFETY: they are a slice's.
                return unsafe { Span::new(bytes.as_ptr(), bytes.len()) };
            }
            POINTER if self.identity(index) == 0 => 0,
            POINTER => isize::MAX as usize,
            LUA_TUSERDATA => self.raw_len(index),
            _ => self.fail(format!("invalid param {}", self.type_name(index))),
        };
        let size = if kind == POINTER {
            self.check_integer(index + 1)
        } else {
            self.integer_or(index + 1, most as i64)
        };
        match usize::try_from(size) {
            // SAFETY: a userdata has that many bytes, and Lua code vouches for a pointer's.
            Ok(len) if len <= most => unsafe {
                Span::new(std::ptr::with_exposed_provenance(self.identity(index)), len)
            },
            _ => self.fail(format!("invalid size {size} for this pointer")),
        }
    }

    /// Makes the arguments the current message while `dispatch`, which must not raise, runs. They are
    /// a type, a pointer, a size, a session and a source.
    pub fn dispatch_arguments(self, dispatch: impl FnOnce(Message)) {
        let data = if self.is_absent(2) { Span::EMPTY } else { self.check_span(2) };
        let (kind, session, source) =
            (self.check_integer(1) as i32, self.check_integer(4) as i32, self.check_integer(5) as u32);
        let message = Message { kind, session, source, data };
        // SAFETY: the rule at the top of the crate, and Lua code vouches for the message.
        unsafe { self.service().message.during(message, || dispatch(message)) }
    }

    /// The service holds the bytes while Lua copies them, so that a memory error loses nothing.
    pub fn push_owned(self, bytes: impl Into<Vec<u8>>) {
        let held = &self.service().bytes_for_lua;
        let bytes = bytes.into();
        let (start, len) = (bytes.as_ptr(), bytes.len());
        held.set(bytes);
        // SAFETY: only a finalizer could replace the bytes, and Lua runs none before it has copied them.
        unsafe { lua_pushlstring(self.raw(), start.cast(), len) };
        held.take();
    }

    /// Raises the value on top.
    pub fn raise(self) -> ! {
        // SAFETY: the rule at the top of the crate.
        unsafe { lua_error(self.raw()) }
    }

    /// Raises a message, after the caller's position.
    #[cold]
    pub fn fail(self, message: impl Into<Vec<u8>>) -> ! {
        self.push_owned(message);
        self.push_position();
        self.insert(-2);
        self.concat(2);
        self.raise()
    }

    /// Yields the top `values`. A resume calls `then`.
    #[inline(always)]
    pub fn yield_then(self, values: i32, note: isize, then: Continuation) -> i32 {
        // SAFETY: the rule at the top of the crate; for the cast, see `push_closure`.
        unsafe { lua_yieldk(self.raw(), values, note, Some(transmute::<Continuation, lua_KFunction>(then))) }
    }

    /// A call that may yield. If it does, `then` runs in place of the rest of the caller.
    #[inline(always)]
    pub fn call_or(self, arguments: i32, results: i32, note: isize, then: Continuation) {
        // SAFETY: as for `yield_then`.
        unsafe {
            lua_callk(
                self.raw(),
                arguments,
                results,
                note,
                Some(transmute::<Continuation, lua_KFunction>(then)),
            )
        }
    }

    /// Ends a function with a call that may yield, and returns all of its results.
    #[inline(always)]
    pub fn tail_call(self, arguments: i32) -> i32 {
        extern "C" fn results(lua: Lua, _: i32, below: isize) -> i32 {
            lua.top() - below as i32
        }
        let below = (self.top() - arguments - 1) as isize;
        self.call_or(arguments, ALL_RESULTS, below, results);
        results(self, LUA_OK, below)
    }

    /// Ends a function with a protected call that may yield, and then `then`; see [`succeeded`].
    pub fn try_call_then(self, arguments: i32, handler: i32, then: Continuation) -> i32 {
        // SAFETY: as for `yield_then`.
        let status = unsafe {
            lua_pcallk(
                self.raw(),
                arguments,
                0,
                handler,
                0,
                Some(transmute::<Continuation, lua_KFunction>(then)),
            )
        };
        then(self, status, 0)
    }
}

/// What a continuation's status says of its protected call.
pub fn succeeded(status: i32) -> bool {
    status <= LUA_YIELD
}
