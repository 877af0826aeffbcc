//! Configs that need a skynet tree. The node says so and ends, where it would otherwise hang.

use super::{builtin, search};
use crate::ffi::setting;
use crate::service::Service;
use memchr::memmem;
use std::collections::BTreeSet;
use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

// The core's defaults.
const CPATH: &CStr = c"./cservice/?.so";
const BOOTSTRAP: &CStr = c"snlua bootstrap";

/// The bootstrap service and the config's `start`. A node is of no use if either fails.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Bootstrap,
    Start,
}

/// The scripts whose latest launch has failed for want of a part of a tree. The launcher, which may be
/// a tree's own, passes on no cause.
static MISSED_A_PART: Mutex<BTreeSet<Box<[u8]>>> = Mutex::new(BTreeSet::new());
/// Why the node was ended.
static CAUSE: OnceLock<String> = OnceLock::new();

/// What to tell the user.
pub fn advice(cause: &str) -> String {
    format!(
        "This config needs a skynet tree: {cause}.\nThis executable has only the built-in Lua layer. Put its \
         core into your tree with `skynet-swap TREE` or `make swap SKYNET=TREE`, and start the tree's own \
         `skynet` (docs/swap.md)."
    )
}

pub fn cause_of_ending() -> Option<&'static str> {
    CAUSE.get().map(String::as_str)
}

/// The file that `cpath` has for a C service.
pub fn find_module(name: &[u8]) -> Option<Vec<u8>> {
    search::find(setting(c"cpath").unwrap_or(CPATH).to_bytes(), name)
}

/// Whether an `snlua` failed to load because it was built for a tree's patched Lua.
pub fn wants_patched_lua(load_error: &[u8]) -> bool {
    mentions(load_error, "undefined symbol: lua") || mentions(load_error, "undefined symbol: skynet_sig_L")
}

/// Whether the node cannot even start without an `snlua`.
pub fn starts_in_lua() -> bool {
    bootstrap_script().is_some() || setting(c"logservice") == Some(c"snlua")
}

/// Why the tree's bootstrap script cannot run here, if the config has one. Without harbors it may.
pub fn check_bootstrap() -> Option<String> {
    let file = bootstrap_of_a_tree()?;
    let harbor = setting(c"harbor").and_then(|harbor| harbor.to_str().ok()?.trim().parse::<f64>().ok());
    (harbor != Some(0.0) || find_module(b"harbor").is_none())
        .then(|| format!("luaservice has a tree's {file}, which starts the tree's harbor services"))
}

fn bootstrap_script() -> Option<&'static [u8]> {
    let mut words = super::words(setting(c"bootstrap").unwrap_or(BOOTSTRAP).to_bytes());
    (words.next()? == b"snlua").then(|| words.next())?
}

/// Every release's is known by the two services that it chooses between.
fn bootstrap_of_a_tree() -> Option<String> {
    let file = search::find(super::service_path(), bootstrap_script()?)?;
    let code = std::fs::read(OsStr::from_bytes(&file)).ok()?;
    (mentions(&code, "cslave") && mentions(&code, "cdummy")).then(|| String::from_utf8_lossy(&file).into())
}

/// The role of a service that is being launched. Each goes to the first of its name.
fn take_role(script: &[u8]) -> Option<Role> {
    static TAKEN: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];
    [Role::Bootstrap, Role::Start].into_iter().find(|&role| {
        let taken = &TAKEN[role as usize];
        !taken.load(Relaxed) && script_of(role) == Some(script) && !taken.swap(true, Relaxed)
    })
}

fn script_of(role: Role) -> Option<&'static [u8]> {
    match role {
        Role::Bootstrap => bootstrap_script(),
        Role::Start => super::words(setting(c"start").unwrap_or(c"main").to_bytes()).next(),
    }
}

fn missed_a_part() -> MutexGuard<'static, BTreeSet<Box<[u8]>>> {
    MISSED_A_PART.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn note_launch(service: &Service, script: &[u8]) {
    missed_a_part().remove(script);
    service.role.set(take_role(script));
    service.script.set(script.into());
}

/// What to add to the error of a failed launch.
pub fn cause_of_failed_launch(line: &[u8]) -> &'static str {
    let missed = super::words(line).next().is_some_and(|script| missed_a_part().contains(script));
    if missed { builtin::USE_A_SWAP } else { "" }
}

/// Ends the node if it cannot start for want of a tree. The service that missed the part may be one
/// that this service launched, whose failure it has not caught.
pub fn note_failed_start(service: &Service, problem: &[u8]) {
    let missed = misses_a_part(problem);
    if missed {
        missed_a_part().insert(service.script.take());
    }
    let cause = match (service.role.get(), missed) {
        (None, _) => None,
        (_, true) => {
            Some("its first services use a part of skynet that is not built in; the log names it".into())
        }
        (Some(Role::Start), _) => None,
        (Some(Role::Bootstrap), _) => {
            bootstrap_of_a_tree().map(|file| format!("a tree's {file} has failed here"))
        }
    };
    if cause.is_some_and(|cause| CAUSE.set(cause).is_ok()) {
        service.context.command(c"ABORT", None);
    }
}

/// The part was not found, or the tree's own copy was found and did not load.
fn misses_a_part(problem: &[u8]) -> bool {
    const LOAD_FAILURE: &str = "error loading module '";
    let unloaded = memmem::find(problem, LOAD_FAILURE.as_bytes())
        .and_then(|start| problem[start + LOAD_FAILURE.len()..].split(|&byte| byte == b'\'').next());
    mentions(problem, builtin::USE_A_SWAP.trim_start()) || unloaded.is_some_and(builtin::is_tree_module)
}

fn mentions(text: &[u8], words: &str) -> bool {
    memmem::find(text, words.as_bytes()).is_some()
}
