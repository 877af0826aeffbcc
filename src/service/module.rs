//! C modules: loading them, and every call into their code.
//!
//! A module is trusted code: whoever makes a [`Module`] or sets a [`Callback`] vouches for it. The rest
//! of skynet's contract, that callbacks come one at a time and before `_release`, is the mailbox's.

use super::{Context, Message, logger};
use crate::base::atomic_ref::AtomicRef;
use crate::base::text::{complain, join, split_at_any};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use parking_lot::RwLock;
use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{self, null_mut};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr};

/// Returns 0 to let the core free `msg`, or anything else to keep it and free it later.
pub type CallbackFn = Option<
    unsafe extern "C" fn(
        context: *mut Context,
        ud: *mut c_void,
        r#type: c_int,
        session: c_int,
        source: u32,
        msg: *const c_void,
        sz: usize,
    ) -> c_int,
>;
pub type CreateFn = Option<unsafe extern "C" fn() -> *mut c_void>;
pub type InitFn =
    Option<unsafe extern "C" fn(inst: *mut c_void, ctx: *mut Context, parm: *const c_char) -> c_int>;
pub type ReleaseFn = Option<unsafe extern "C" fn(inst: *mut c_void)>;
pub type SignalFn = Option<unsafe extern "C" fn(inst: *mut c_void, signal: c_int)>;

/// The code that services are launched from. Only `init` is required.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Module {
    name: *const c_char,
    module: *mut c_void,
    create: CreateFn,
    init: InitFn,
    release: ReleaseFn,
    signal: SignalFn,
}

// SAFETY: a module is never changed or unloaded, and neither is its name.
unsafe impl Sync for Module {}

/// One service's private data, with the module that understands it. Dropping it calls `_release`.
pub struct Instance {
    module: &'static Module,
    data: *mut c_void,
    has_started: AtomicBool,
}

// SAFETY: skynet's services expect to be called from any thread.
unsafe impl Send for Instance {}
// SAFETY: `_signal` is made to be called beside the other entry points.
unsafe impl Sync for Instance {}

static MODULES: RwLock<BTreeMap<Box<[u8]>, &'static Module>> = RwLock::new(BTreeMap::new());
static SEARCH_PATH: RwLock<Vec<u8>> = RwLock::new(Vec::new());

pub fn set_search_path(path: &[u8]) {
    *SEARCH_PATH.write() = path.to_vec();
}

/// Files a copy of `module` under `name`, unless the name is taken. Returns what is filed there,
/// and whether that is new.
pub fn insert(name: &[u8], module: Module) -> (&'static Module, bool) {
    let mut new = false;
    let filed = *MODULES.write().entry(name.into()).or_insert_with(|| {
        new = true;
        let name = CString::new(name).unwrap_or_default().into_raw();
        Box::leak(Box::new(Module { name, ..module }))
    });
    (filed, new)
}

/// Finds or loads a module. A failure is explained on stderr.
pub fn query(name: &[u8]) -> Option<&'static Module> {
    /// Nearly every launch of a node is of one module, and this finds it without a shared write.
    static LAST: AtomicRef<Module> = AtomicRef::empty();
    if let Some(module) = LAST.load().filter(|module| module.name().is_some_and(|own| own.to_bytes() == name))
    {
        return Some(module);
    }
    if let Some(&module) = MODULES.read().get(name) {
        LAST.store(Some(module));
        return Some(module);
    }
    // No lock is held while loading: a library's constructors may call back into the core.
    let loaded = load(name).inspect_err(|cause| complain(join!("try open ", name, " failed : ", cause)));
    Some(insert(name, loaded.ok()?).0)
}

fn load(name: &[u8]) -> Result<Module, Vec<u8>> {
    let search_path = SEARCH_PATH.read().clone();
    let mut cause = b"cpath has no entry with a '?'".to_vec();
    let mut found_a_file = false;
    for file in candidates(&search_path, name) {
        let file = Path::new(OsStr::from_bytes(&file));
        // SAFETY: the operator's config names these libraries, and so vouches for their code.
        match unsafe { Library::open(Some(file), RTLD_NOW | RTLD_GLOBAL) } {
            Ok(library) => return entry_points(library, name),
            // Why an existing file did not load says more than a later one being absent.
            Err(_) if found_a_file => {}
            Err(error) => {
                found_a_file = file.exists();
                cause = error.source().unwrap_or(&error).to_string().into_bytes();
            }
        }
    }
    if name == b"logger" && !found_a_file { Ok(logger::MODULE) } else { Err(cause) }
}

/// The files that a `;`-separated search path names, with `name` for the first `?` of each.
pub fn candidates(search_path: &[u8], name: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    search_path.split(|&byte| byte == b';').filter_map(move |pattern| {
        let (before, after) = split_at_any(pattern, b"?");
        Some(join!(before, name, after?))
    })
}

fn entry_points(library: Library, name: &[u8]) -> Result<Module, Vec<u8>> {
    /// # Safety
    /// `F` is the symbol's real type.
    unsafe fn symbol<F: Copy>(library: &Library, name: &[u8]) -> Option<F> {
        // SAFETY: as the caller promises; the library stays loaded for good.
        unsafe { library.get::<F>(name).ok().map(|symbol| *symbol) }
    }
    let stem = name.rsplit(|&byte| byte == b'.').next().unwrap_or(name);
    // SAFETY: these are the signatures that skynet gives a module's entry points.
    let module = unsafe {
        Module {
            name: ptr::null(),
            create: symbol(&library, &join!(stem, "_create")),
            init: symbol(&library, &join!(stem, "_init")),
            release: symbol(&library, &join!(stem, "_release")),
            signal: symbol(&library, &join!(stem, "_signal")),
            module: library.into_raw(),
        }
    };
    module.init.map(|_| module).ok_or_else(|| join!("it has no function ", stem, "_init"))
}

impl Module {
    /// A module that is compiled in. [`insert`] names it.
    ///
    /// # Safety
    /// The functions are sound when they are called as skynet calls a module's.
    pub const unsafe fn new(create: CreateFn, init: InitFn, release: ReleaseFn, signal: SignalFn) -> Self {
        Self { name: ptr::null(), module: null_mut(), create, init, release, signal }
    }

    pub fn name(&self) -> Option<&CStr> {
        // SAFETY: `insert` leaks the name that it gives, and a C caller's lasts as long as its struct.
        (!self.name.is_null()).then(|| unsafe { CStr::from_ptr(self.name) })
    }

    pub fn has_init(&self) -> bool {
        self.init.is_some()
    }

    pub fn create(&'static self) -> Option<Instance> {
        // SAFETY: see the top of the file.
        let created = self.create.map(|create| unsafe { create() });
        let data = created.unwrap_or(ptr::without_provenance_mut(usize::MAX));
        (!data.is_null()).then(|| Instance { module: self, data, has_started: false.into() })
    }
}

impl Instance {
    /// # Safety
    /// `data` is from `module`'s `_create`, and is not released while the result is in use. If it has had
    /// its `_init`, [`Self::init`] is not called.
    pub unsafe fn from_raw(module: &'static Module, data: *mut c_void) -> ManuallyDrop<Self> {
        ManuallyDrop::new(Self { module, data, has_started: false.into() })
    }

    pub fn into_raw(self) -> *mut c_void {
        ManuallyDrop::new(self).data
    }

    /// 0 means success. It panics the second time.
    pub fn init(&self, context: &'static Context, argument: Option<&CStr>) -> c_int {
        assert!(!self.has_started.swap(true, Relaxed), "an instance has one `_init`");
        // SAFETY: this is the first call, and a context lasts.
        unsafe { self.init_unchecked(ptr::from_ref(context).cast_mut(), argument) }
    }

    /// # Safety
    /// The module's `_init` accepts this context, and this call.
    pub unsafe fn init_unchecked(&self, context: *mut Context, argument: Option<&CStr>) -> c_int {
        let argument = argument.map_or(ptr::null(), CStr::as_ptr);
        // SAFETY: as the caller promises.
        self.module.init.map_or(1, |init| unsafe { init(self.data, context, argument) })
    }

    pub fn signal(&self, signal: c_int) {
        // SAFETY: see the top of the file.
        self.module.signal.inspect(|handler| unsafe { handler(self.data, signal) });
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: see the top of the file.
        self.module.release.inspect(|release| unsafe { release(self.data) });
    }
}

/// A service's message handler and its argument.
#[derive(Default)]
pub struct Callback {
    function: AtomicPtr<()>,
    argument: AtomicPtr<c_void>,
}

impl Callback {
    /// # Safety
    /// `function` accepts `argument` with any of the service's messages, until it is replaced or the
    /// service is released. No other thread is dispatching to the service.
    pub unsafe fn set(&self, function: CallbackFn, argument: *mut c_void) {
        self.argument.store(argument, Relaxed);
        self.function.store(function.map_or(null_mut(), |function| function as *mut ()), Relaxed);
    }

    pub(super) fn clear(&self) {
        self.function.store(null_mut(), Relaxed);
    }

    #[inline(always)]
    pub fn is_set(&self) -> bool {
        !self.function.load(Relaxed).is_null()
    }

    /// The payload is freed afterwards, unless the service keeps it. Call only in the service's turn.
    #[inline(always)]
    pub(super) fn call(&self, context: &Context, message: Message) {
        let Message { source, session, ptype, .. } = message;
        let payload = message.into_payload();
        // SAFETY: only `set` stores the pointer, from this type; for the call, see the top.
        let kept = unsafe {
            let function = std::mem::transmute::<*mut (), CallbackFn>(self.function.load(Relaxed));
            let (context, argument) = (ptr::from_ref(context).cast_mut(), self.argument.load(Relaxed));
            function.is_some_and(|function| {
                function(context, argument, ptype.into(), session, source, payload.as_ptr(), payload.len())
                    != 0
            })
        };
        if kept {
            payload.into_raw();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_path_gives_one_file_for_each_pattern() {
        let files: Vec<_> = candidates(b";./a/?.so;;no-mark;b/?/?.so", b"x.y").collect();
        assert_eq!(files, [&b"./a/x.y.so"[..], b"b/x.y/?.so"]);
    }
}
