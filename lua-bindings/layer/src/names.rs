//! Global names, on a single node. A message to a name waits until the name is registered.

use crate::ffi::{Address, Body, Context, PTYPE_ERROR, PTYPE_RESPONSE, Sent};
use parking_lot::Mutex;
use std::collections::BTreeMap;

/// Padded with zeros, as the core passes it.
pub type Name = [u8; 16];

pub struct Letter {
    pub kind: i32,
    pub session: i32,
    pub source: u32,
    pub bytes: Vec<u8>,
}

enum Entry {
    Known(u32),
    Awaited(Vec<Letter>),
}

/// Held while sending too, which keeps each sender's messages in order.
static NAMES: Mutex<BTreeMap<Name, Entry>> = Mutex::new(BTreeMap::new());

/// False if the name is taken.
pub fn register(name: Name, handle: u32) -> bool {
    let mut names = NAMES.lock();
    if let Some(Entry::Known(_)) = names.get(&name) {
        return false;
    }
    if let Some(Entry::Awaited(letters)) = names.insert(name, Entry::Known(handle)) {
        letters.into_iter().for_each(|letter| deliver(handle, letter));
    }
    true
}

pub fn route(name: Name, letter: Letter) {
    match NAMES.lock().entry(name).or_insert(Entry::Awaited(Vec::new())) {
        Entry::Known(handle) => deliver(*handle, letter),
        Entry::Awaited(letters) => letters.push(letter),
    }
}

pub fn refuse_remote(harbor: Context, handle: u32, letter: &Letter) {
    harbor.log(format!("error: Can't reach :{handle:08x} from :{:08x}: this node is alone", letter.source));
    bounce(handle, letter);
}

fn deliver(handle: u32, mut letter: Letter) {
    let body = Body::Given(std::mem::take(&mut letter.bytes).into());
    if Context::NOBODY.send(letter.source, Address::Handle(handle), letter.kind, letter.session, body)
        != Sent::Yes
    {
        bounce(handle, &letter);
    }
}

fn bounce(from: u32, letter: &Letter) {
    if letter.session != 0 && !matches!(letter.kind, PTYPE_RESPONSE | PTYPE_ERROR) {
        Context::NOBODY.send(from, Address::Handle(letter.source), PTYPE_ERROR, letter.session, Body::EMPTY);
    }
}
