//! `skynet_module.h`: the code that services are launched from.

use super::convert::pointer_to;
use crate::service::Context;
use crate::service::module::{self, Instance, Module};
use std::ffi::{c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::ptr;

/// Adds a module that is compiled into the program. The core copies `mod` and its name. A name
/// that is taken is refused with a log line.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_module_insert(r#mod: *mut Module) {
    let module = r#mod;
    let module = required!(module);
    let Some(name) = module.name() else { refuse!("name is NULL") };
    if !module.has_init() {
        refuse!("the module has no init function");
    }
    if !module::insert(name.to_bytes(), *module).1 {
        refuse!("a module with that name exists");
    }
}

/// Finds a module, loading it from `cpath` the first time. It is the core's, and lasts as long as
/// the process. A failure gives NULL, and the cause on stderr.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_module_query(name: *const c_char) -> *mut Module {
    pointer_to(module::query(required_text!(name, ptr::null_mut()).to_bytes()))
}

/// Calls the module's `_create`. Without one, the instance is all ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_module_instance_create(module: *mut Module) -> *mut c_void {
    required!(module, ptr::null_mut()).create().map_or(ptr::null_mut(), Instance::into_raw)
}

/// Calls the module's `_init`. 0 means success.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_module_instance_init(
    module: *mut Module,
    inst: *mut c_void,
    ctx: *mut Context,
    parm: *const c_char,
) -> c_int {
    let module = required!(module, 1);
    if !module.has_init() {
        refuse!("the module has no init function", 1);
    }
    let argument = optional_text!(parm);
    // SAFETY: the caller passes an instance of that module, and what its `_init` needs.
    unsafe { Instance::from_raw(module, inst).init_unchecked(ctx, argument) }
}

/// Calls the module's `_release`, if it has one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_module_instance_release(module: *mut Module, inst: *mut c_void) {
    let module = required!(module);
    // SAFETY: the caller gives up an instance of that module.
    drop(ManuallyDrop::into_inner(unsafe { Instance::from_raw(module, inst) }));
}

/// Calls the module's `_signal`, if it has one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_module_instance_signal(
    module: *mut Module,
    inst: *mut c_void,
    signal: c_int,
) {
    let module = required!(module);
    // SAFETY: the caller passes an instance of that module.
    unsafe { Instance::from_raw(module, inst) }.signal(signal);
}

/// Sets `cpath`: patterns separated by `;`, with `?` for the module's name. It is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_module_init(path: *const c_char) {
    module::set_search_path(required_text!(path).to_bytes());
}
