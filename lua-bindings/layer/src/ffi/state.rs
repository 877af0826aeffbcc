//! A service's Lua state: its making, its allocator and its collector.

use super::Lua;
use super::nursery::Nursery;
use crate::service::Service;
use mlua_sys::*;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::{self, NonNull, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// As in skynet. Each warning doubles it.
const FIRST_WARNING: usize = 32 << 20;

/// Loading leaves little garbage, and collecting at once took a fifth of a short-lived service's time.
const KIB_BEFORE_FIRST_COLLECTION: c_int = 16;

unsafe extern "C" {
    fn skynet_lalloc(block: *mut c_void, old_size: usize, size: usize) -> *mut c_void;
}

pub struct Memory {
    /// Atomic only because SIGNAL 1 reads it from another thread.
    used: AtomicUsize,
    limit: Cell<usize>,
    next_warning: Cell<usize>,
    nursery: Nursery,
}

impl Memory {
    pub fn new() -> Self {
        Self {
            used: AtomicUsize::new(0),
            limit: Cell::new(usize::MAX),
            next_warning: Cell::new(FIRST_WARNING),
            nursery: Nursery::new(),
        }
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    pub fn set_limit(&self, bytes: usize) {
        self.limit.set(bytes);
    }

    /// # Safety
    /// `block` is null, or is from an earlier call that asked for `old_size`.
    #[inline(always)]
    unsafe fn resize(&self, block: *mut c_void, old_size: usize, size: usize) -> *mut c_void {
        if block.is_null()
            && let Some(object) = self.nursery.allocate(size)
        {
            return object;
        }
        // SAFETY: as the caller promises. The core never sees a block of the nursery's.
        unsafe {
            if !self.nursery.holds(block) {
                return skynet_lalloc(block, old_size, size);
            }
            let moved = if size == 0 { null_mut() } else { skynet_lalloc(null_mut(), 0, size) };
            if !moved.is_null() {
                moved.cast::<u8>().copy_from_nonoverlapping(block.cast(), old_size.min(size));
            }
            moved
        }
    }
}

pub fn mebibytes(bytes: usize) -> f64 {
    bytes as f64 / f64::from(1 << 20)
}

unsafe extern "C" fn allocate(
    service: *mut c_void,
    block: *mut c_void,
    old_size: usize,
    size: usize,
) -> *mut c_void {
    // SAFETY: `open_state` passed the service, which outlives its state.
    let service = unsafe { &*service.cast::<Service>() };
    let memory = &service.memory;
    // For a new block, Lua passes the object's type instead.
    let old_size = if block.is_null() { 0 } else { old_size };
    let used = (memory.used() - old_size).saturating_add(size);
    if size > old_size && used > memory.limit.get() {
        return null_mut();
    }
    // SAFETY: the block and its size are from an earlier call.
    let resized = unsafe { memory.resize(block, old_size, size) };
    if size == 0 || !resized.is_null() {
        memory.used.store(used, Relaxed);
        if used > memory.next_warning.get() {
            warn(service);
        }
    }
    resized
}

#[cold]
fn warn(service: &Service) {
    let memory = &service.memory;
    memory.next_warning.update(|bytes| bytes * 2);
    service.context.log(format!("Memory warning {:.2} M", mebibytes(memory.used())));
}

/// The main thread of a new state, with its collector stopped.
///
/// # Safety
/// The service stays where it is until the state has been closed.
pub(super) unsafe fn open_state(service: &Service) -> Option<Lua> {
    let service = ptr::from_ref(service);
    // SAFETY: the extra space holds one pointer, and the service outlives the state.
    unsafe {
        let lua = Lua(NonNull::new(lua_newstate(allocate, service.cast_mut().cast()))?);
        lua_getextraspace(lua.raw()).cast::<*const Service>().write(service);
        lua_gc(lua.raw(), LUA_GCGEN, 0, 0);
        lua_gc(lua.raw(), LUA_GCSTOP);
        Some(lua)
    }
}

impl Lua {
    pub fn start_collector(self) {
        // SAFETY: they only set a flag and a count. A negative step puts the next collection off.
        unsafe {
            lua_gc(self.raw(), LUA_GCRESTART);
            lua_gc(self.raw(), LUA_GCSTEP, -KIB_BEFORE_FIRST_COLLECTION);
        }
    }
}
