//! `malloc_hook.h`: memory figures, and jemalloc's controls.

use crate::base::dialect::{self, SKYNET_DIALECT_NO_DUMP_OPTIONS};
use crate::base::text::join;
use crate::memory::{CurrentHandle, heap, ledger};
use crate::service::{log, registry};
use libloading::os::unix::Library;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int};

/// Lua's state, which the core never looks into.
pub enum LuaState {}

/// Bytes in all `malloc` blocks, with their headers. 0 without jemalloc.
#[unsafe(no_mangle)]
pub extern "C" fn malloc_used_memory() -> usize {
    ledger::total_bytes()
}

/// The number of `malloc` blocks. 0 without jemalloc.
#[unsafe(no_mangle)]
pub extern "C" fn malloc_memory_block() -> usize {
    ledger::total_blocks()
}

/// Bytes in the blocks that the current service has allocated. 0 without jemalloc.
#[unsafe(no_mangle)]
pub extern "C" fn malloc_current_memory() -> usize {
    ledger::bytes_of(CurrentHandle::get())
}

/// Prints jemalloc's statistics to stderr. `opts`, which may be NULL, is `malloc_stats_print`'s.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memory_info_dump(opts: *const c_char) {
    if !heap::IS_JEMALLOC {
        return log::line(0, "No jemalloc");
    }
    // An older caller passes nothing, and the register holds anything.
    let given = !dialect::has(SKYNET_DIALECT_NO_DUMP_OPTIONS);
    heap::print_statistics(if given { optional_text!(opts) } else { None });
}

unsafe fn control<T: Copy + Default>(function: &str, name: &CStr, new: *mut T) -> Result<T, c_int> {
    if !heap::IS_JEMALLOC {
        log::line(0, join!("No jemalloc : ", function, " ", name.to_bytes(), "."));
        return Ok(T::default());
    }
    // SAFETY: the rule at the top of this folder. `T` is an integer or `()`, and the C caller answers
    // for what it sets or runs, as with `mallctl` itself.
    unsafe { heap::control(name, new.as_ref().copied()) }
}

/// Returns a jemalloc figure, and then sets it to `*newval` unless that is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mallctl_int64(name: *const c_char, newval: *mut usize) -> usize {
    let name = required_text!(name, 0);
    // SAFETY: the argument is passed on as it came.
    unsafe { control("mallctl_int64", name, newval) }.unwrap_or(0)
}

/// As `mallctl_int64`, for an `int`. A change is logged.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mallctl_opt(name: *const c_char, newval: *mut c_int) -> c_int {
    let name = required_text!(name, 0);
    // SAFETY: the argument is passed on as it came.
    let (result, new) = unsafe { (control("mallctl_opt", name, newval), newval.as_ref()) };
    if let (Some(new), true) = (new, heap::IS_JEMALLOC) {
        let outcome = result.map_or_else(|error| format!("failed: error -> {error}"), |_| "succeed".into());
        log::line(0, join!(format!("set new value({new}) for ("), name.to_bytes(), ") ", outcome, "\n"));
    }
    result.unwrap_or(0)
}

/// As `mallctl_int64`, for a `bool`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mallctl_bool(name: *const c_char, newval: *mut bool) -> bool {
    let name = required_text!(name, false);
    // SAFETY: the argument is passed on as it came, as a byte because jemalloc may write any.
    unsafe { control("mallctl_bool", name, newval.cast::<u8>()) }.is_ok_and(|value| value != 0)
}

/// Runs a jemalloc command. Returns 0 or an `errno` value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mallctl_cmd(name: *const c_char) -> c_int {
    let name = required_text!(name, libc::EINVAL);
    // SAFETY: there is no new value.
    unsafe { control::<()>("mallctl_cmd", name, std::ptr::null_mut()) }.err().unwrap_or(0)
}

/// Every living service, and everyone else who holds memory.
fn figures() -> BTreeMap<u32, usize> {
    let living = registry::handles().into_iter().filter(|_| heap::IS_JEMALLOC);
    living.map(|handle| (handle, 0)).chain(ledger::bytes_by_owner()).collect()
}

/// Logs each service's C memory.
#[unsafe(no_mangle)]
pub extern "C" fn dump_c_mem() {
    let figures = figures();
    log::line(0, "dump all service mem:");
    for (handle, bytes) in &figures {
        log::line(0, format!(":{handle:08x} -> {}kb {bytes}b", bytes >> 10));
    }
    log::line(0, format!("+total: {}kb", figures.values().sum::<usize>() >> 10));
}

/// A `lua_CFunction` that returns a table from handle to C memory. It uses whichever Lua the
/// process exports, so the library needs none.
#[unsafe(no_mangle)]
#[allow(non_snake_case)]
pub unsafe extern "C" fn dump_mem_lua(L: *mut LuaState) -> c_int {
    type CreateTable = unsafe extern "C" fn(*mut LuaState, c_int, c_int);
    type PushInteger = unsafe extern "C" fn(*mut LuaState, i64);
    type RawSetI = unsafe extern "C" fn(*mut LuaState, c_int, i64);
    thread_local! {
        /// Not on the stack, because a Lua error jumps past this frame without running destructors.
        static ROWS: RefCell<Vec<(u32, usize)>> = const { RefCell::new(Vec::new()) };
    }
    unsafe fn lua_api() -> Option<(CreateTable, PushInteger, RawSetI)> {
        let process = Library::this();
        // SAFETY: these are the signatures in Lua 5.3 to 5.5.
        unsafe {
            let (create, push) = (process.get("lua_createtable").ok()?, process.get("lua_pushinteger").ok()?);
            Some((*create, *push, *process.get("lua_rawseti").ok()?))
        }
    }
    if L.is_null() {
        refuse!("L is NULL", 0);
    }
    // SAFETY: a C function may push two values, and nothing in this frame has a destructor.
    unsafe {
        let Some((create_table, push_integer, raw_set)) = lua_api() else {
            refuse!("the process exports no Lua", 0);
        };
        create_table(L, 0, 0);
        ROWS.set(figures().into_iter().collect());
        while let Some((handle, bytes)) = ROWS.with_borrow_mut(Vec::pop) {
            push_integer(L, bytes as i64);
            raw_set(L, -2, handle.into());
        }
    }
    ROWS.take();
    1
}
