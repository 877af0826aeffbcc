//! Resolves the names of outgoing connections on threads of its own, so that a slow name server
//! holds up nothing else. Connections that wait for one name share one lookup.

use super::{raw, table};
use crate::base::os;
use crate::memory::{CurrentHandle, SOCKET_THREAD};
use parking_lot::Mutex;
use std::collections::{BTreeMap, VecDeque};
use std::ffi::{CStr, CString};
use std::net::SocketAddr;

/// Names in flight at once; more wait their turn. Guessed: far more than a server has peers.
const MOST_THREADS: usize = 64;

struct Lookups {
    /// The sockets, with their ports, that wait for each name that is queued or in flight.
    waiting: BTreeMap<CString, Vec<(i32, u16)>>,
    queued: VecDeque<CString>,
    threads: usize,
}

static LOOKUPS: Mutex<Lookups> =
    Mutex::new(Lookups { waiting: BTreeMap::new(), queued: VecDeque::new(), threads: 0 });

pub fn connect(id: i32, host: &CStr, port: u16) {
    let mut lookups = LOOKUPS.lock();
    let sockets = lookups.waiting.entry(host.into()).or_default();
    sockets.push((id, port));
    if sockets.len() > 1 {
        return;
    }
    lookups.queued.push_back(host.into());
    if lookups.threads == MOST_THREADS {
        return;
    }
    match std::thread::Builder::new().name("skynet-resolver".into()).spawn(serve) {
        Ok(_) => lookups.threads += 1,
        Err(_) if lookups.threads > 0 => {}
        Err(error) => {
            lookups.queued.pop_back();
            drop(lookups);
            answer(host, &Err(os::describe(error)));
        }
    }
}

fn serve() {
    CurrentHandle::set(SOCKET_THREAD);
    loop {
        let mut lookups = LOOKUPS.lock();
        let Some(host) = lookups.queued.pop_front() else {
            lookups.threads -= 1;
            return;
        };
        drop(lookups);
        answer(&host, &raw::look_up(Some(&host), 0, libc::SOCK_STREAM));
    }
}

fn answer(host: &CStr, found: &Result<Vec<SocketAddr>, Vec<u8>>) {
    let sockets = LOOKUPS.lock().waiting.remove(host).unwrap_or_default();
    for (id, port) in sockets {
        table::with(id, |socket| match found.clone() {
            Ok(mut addresses) => {
                addresses.iter_mut().for_each(|address| address.set_port(port));
                socket.connect_to(addresses);
            }
            Err(cause) => socket.fail(&cause),
        });
    }
}
