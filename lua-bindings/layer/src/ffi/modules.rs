//! What the core calls: the `snlua` module, and the harbor service that serves global names.

use super::core::{Address, Body, Context, PTYPE_SYSTEM, PTYPE_TEXT, optional_text, setting};
use super::message::{Block, Message, Span};
use super::state::open_state;
use crate::load::{self, tree};
use crate::service::Service;
use crate::{names, run};
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io::Write;
use std::ptr::{self, null_mut};
use std::sync::OnceLock;

type Callback = unsafe extern "C" fn(Context, *mut c_void, c_int, c_int, u32, *mut u8, usize) -> c_int;

/// Filled by `init`. A signal may come before that.
type Instance = OnceLock<Service>;

#[repr(C)]
struct Module {
    name: *const c_char,
    library: *mut c_void,
    create: Option<extern "C" fn() -> *mut Instance>,
    init: unsafe extern "C" fn(*mut Instance, Context, *const c_char) -> c_int,
    release: Option<unsafe extern "C" fn(*mut Instance)>,
    signal: Option<unsafe extern "C" fn(*mut Instance, c_int)>,
}

#[repr(C)]
struct RemoteMessage {
    name: names::Name,
    handle: u32,
    message: *mut u8,
    size: usize,
    kind: c_int,
}

unsafe extern "C" {
    fn skynet_run(config_name: *const c_char) -> c_int;
    fn skynet_module_insert(module: *const Module);
    fn skynet_callback(_: Context, data: *mut c_void, callback: Callback);
    safe fn skynet_harbor_start(_: Context);
}

/// The launcher calls this in place of `skynet_run`, once it has read the config.
#[unsafe(no_mangle)]
unsafe extern "C" fn lua_layer_run(config_name: *const c_char) -> c_int {
    let cause = match install() {
        // SAFETY: the launcher passes a C string.
        Ok(()) => match (unsafe { skynet_run(config_name) }, tree::cause_of_ending()) {
            (status, None) => return status,
            (_, Some(cause)) => cause.into(),
        },
        Err(cause) => cause,
    };
    _ = writeln!(std::io::stderr(), "{}", tree::advice(&cause));
    libc::EXIT_FAILURE
}

const TREES_SNLUA: &str = "cpath has a tree's snlua, which runs only on that tree's Lua";

/// Adds `snlua`, unless `cpath` has one. An error says why the config needs a tree.
fn install() -> Result<(), String> {
    let snlua = Module {
        name: c"snlua".as_ptr(),
        library: null_mut(),
        create: Some(create),
        init,
        release: Some(release),
        signal: Some(signal),
    };
    let names = Module {
        name: c"snlua_names".as_ptr(),
        create: None,
        init: init_names,
        release: None,
        signal: None,
        ..snlua
    };
    let refuser = Module { name: snlua.name, init: refuse_launch, ..names };
    let modules: &[_] = match tree::find_module(b"snlua").map(try_loading) {
        Some(Ok(())) => &[],
        // In a tree's folder the default `cpath` finds the tree's, which the config has not asked for.
        Some(Err(error)) if setting(c"cpath").is_some() => match tree::wants_patched_lua(&error) {
            true if tree::starts_in_lua() => return Err(TREES_SNLUA.into()),
            true => &[refuser],
            // The core reports why.
            false => &[],
        },
        _ => match tree::check_bootstrap() {
            Some(cause) => return Err(cause),
            None => &[snlua, names],
        },
    };
    // SAFETY: the core copies them.
    modules.iter().for_each(|module| unsafe { skynet_module_insert(module) });
    Ok(())
}

fn try_loading(file: Vec<u8>) -> Result<(), Vec<u8>> {
    let file = CString::new(file).unwrap_or_default();
    // SAFETY: the core would load this same file. The error is copied before the next call.
    unsafe {
        if libc::dlopen(file.as_ptr(), libc::RTLD_NOW).is_null() {
            return Err(optional_text(libc::dlerror()).unwrap_or_default().to_bytes().into());
        }
    }
    Ok(())
}

/// Stands in for a tree's `snlua` in a node of C services, which may never launch one.
extern "C" fn refuse_launch(_: *mut Instance, context: Context, _: *const c_char) -> c_int {
    context.log(tree::advice(TREES_SNLUA));
    1
}

extern "C" fn create() -> *mut Instance {
    Box::into_raw(Box::default())
}

/// The script runs on the service's first message, so that the launcher does not wait for it.
unsafe extern "C" fn init(instance: *mut Instance, context: Context, line: *const c_char) -> c_int {
    // SAFETY: the core passes what `create` made, and null or a C string. The service outlives its callbacks.
    unsafe {
        let service = (*instance).get_or_init(|| Service::new(context));
        skynet_callback(context, ptr::from_ref(service).cast_mut().cast(), boot);
        let line = optional_text(line).map_or(&[][..], CStr::to_bytes);
        context.send(0, Address::Handle(service.handle), PTYPE_TEXT, 0, Body::Lent(line));
    }
    0
}

unsafe extern "C" fn boot(
    context: Context,
    data: *mut c_void,
    _: c_int,
    session: c_int,
    source: u32,
    start: *mut u8,
    len: usize,
) -> c_int {
    // SAFETY: `init` passed the service.
    let service = unsafe { &*data.cast::<Service>() };
    if source != service.handle {
        service.refuse(run::Request { session, source });
        return 0;
    }
    // SAFETY: as in `init`. `release` closes the state, the payload lasts for this call, and `load::boot`
    // does not raise.
    unsafe {
        skynet_callback(context, data, receive);
        service.main.set(open_state(service));
        let message = Message { data: Span::new(start, len), ..Message::NONE };
        service.message.during(message, || service.interrupt.during_callback(|| load::boot(service)));
    }
    0
}

unsafe extern "C" fn receive(
    _: Context,
    data: *mut c_void,
    kind: c_int,
    session: c_int,
    source: u32,
    start: *mut u8,
    len: usize,
) -> c_int {
    // SAFETY: `boot` passed the service.
    let service = unsafe { &*data.cast::<Service>() };
    let keeps = service.keeps_messages.get();
    // SAFETY: the message is the core's and lasts for this call, and `run` does not raise.
    service.interrupt.during_callback(|| unsafe {
        let message = Message { kind, session, source, data: Span::new(start, len) };
        service.message.during(message, || run::receive(service, message));
    });
    keeps.into()
}

unsafe extern "C" fn release(instance: *mut Instance) {
    // SAFETY: `create` made it, this is the last call, and the state is closed before its service goes.
    unsafe {
        if let Some(service) = (*instance).get() {
            run::ending::before_release(service);
            service.main.take().inspect(|main| mlua_sys::lua_close(main.raw()));
        }
        drop(Box::from_raw(instance));
    }
}

unsafe extern "C" fn signal(instance: *mut Instance, signal: c_int) {
    // SAFETY: the sender holds a reference. On its thread this reads only constants and atomics.
    let Some(service) = (unsafe { (*instance).get() }) else { return };
    service.context.log(format!("recv a signal {signal}"));
    match signal {
        0 => service.interrupt.request(),
        1 => service.context.log(format!("Current Memory {:.3}K", service.memory.used() as f64 / 1024.0)),
        _ => {}
    }
}

unsafe extern "C" fn init_names(_: *mut Instance, context: Context, _: *const c_char) -> c_int {
    // SAFETY: the callback needs no data.
    unsafe { skynet_callback(context, null_mut(), route) };
    skynet_harbor_start(context);
    0
}

unsafe extern "C" fn route(
    context: Context,
    _: *mut c_void,
    kind: c_int,
    session: c_int,
    source: u32,
    start: *mut u8,
    len: usize,
) -> c_int {
    if kind == PTYPE_SYSTEM && len == size_of::<RemoteMessage>() {
        // SAFETY: this is how the core hands the harbor a message, which is then the harbor's to free.
        let (bytes, remote) = unsafe {
            let remote = start.cast::<RemoteMessage>().read();
            (Block::from_raw(remote.message, remote.size).into_vec(), remote)
        };
        let letter = names::Letter { kind: remote.kind, session, source, bytes };
        match remote.handle {
            0 => names::route(remote.name, letter),
            handle => names::refuse_remote(context, handle, &letter),
        }
    }
    0
}
