//! A service's end. However it comes, nobody is left waiting for the service.

use super::{State, Token, pool};
use crate::ffi::{Address, Body, Context, Lua, PTYPE_ERROR, PTYPE_LUA, PTYPE_TEXT};
use crate::load::tree;
use crate::pack;
use crate::service::Service;

const LAUNCHER: Address = Address::Name(c".launcher");

/// The launcher hears these two in the words that a C service also uses.
pub fn report_success(service: &Service) {
    service.send(LAUNCHER, PTYPE_TEXT, 0, Body::EMPTY);
}

pub fn report_failure(handle: u32) {
    Context::NOBODY.send(handle, LAUNCHER, PTYPE_TEXT, 0, Body::Lent(b"ERROR"));
}

/// Logs why and exits, unless the service has exited already.
pub fn fail_start(lua: Lua, stage: &[u8], problem: &[u8]) {
    let service = lua.service();
    if !service.exited.get() {
        service.context.log([stage, problem].concat());
        tree::note_failed_start(service, problem);
        exit(lua, Cause::FailedStart);
    }
}

pub enum Cause {
    Asked,
    FailedStart,
}

/// Ends the service from inside. Its waiting coroutines' variables are closed.
pub fn exit(lua: Lua, cause: Cause) {
    let service = lua.service();
    if service.exited.replace(true) {
        return;
    }
    match cause {
        Cause::Asked => {
            service.send(
                LAUNCHER,
                PTYPE_LUA,
                0,
                Body::Lent(&pack::command_for(lua, b"REMOVE", service.handle)),
            );
        }
        Cause::FailedStart => report_failure(service.handle),
    }
    release_peers(service);
    service.for_each_task(|id, state| {
        if matches!(state, State::Waiting { .. }) && service.current.get() != Some(id) {
            pool::discard(lua, id);
        }
    });
    // Last, because a variable's `__close` may still answer.
    refuse_deferred(service);
    service.context.command(c"EXIT", None);
}

/// For a service that was killed, and so has said no goodbyes.
pub fn before_release(service: &Service) {
    if !service.exited.replace(true) {
        report_failure(service.handle);
    }
    release_peers(service);
    refuse_deferred(service);
}

fn refuse_deferred(service: &Service) {
    for request in service.tasks.with(|tasks| std::mem::take(&mut tasks.deferred)).into_values() {
        service.refuse(request);
    }
}

/// Fails the calls that its tasks have not answered, and tells its callees not to answer.
fn release_peers(service: &Service) {
    let (requests, mut callees) = service.tasks.with(|tasks| {
        let ids: Vec<_> = tasks.ids().collect();
        let requests: Vec<_> = ids.into_iter().filter_map(|id| tasks.take_request(id)).collect();
        let handles = tasks.calls().filter_map(|(callee, _)| match callee {
            Token::Integer(handle) => Some(handle as u32),
            _ => None,
        });
        (requests, handles.collect::<Vec<_>>())
    });
    for request in requests {
        service.refuse(request);
    }
    callees.sort_unstable();
    callees.dedup();
    for callee in callees {
        service.send(Address::Handle(callee), PTYPE_ERROR, 0, Body::EMPTY);
    }
}
