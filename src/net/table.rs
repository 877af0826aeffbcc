//! Socket ids. A slot is never freed, only reused, so each use checks the id under the lock.

use super::socket::Socket;
use crate::base::directory::{Directory, Editor};
use parking_lot::{Mutex, MutexGuard};

#[derive(Default)]
#[repr(align(64))]
struct Slot(Mutex<Option<Socket>>);

static DIRECTORY: Directory<Slot> = Directory::new();
static EDITOR: Mutex<Editor<Slot>> = Mutex::new(Editor::new(i32::MAX as u32));

/// Gives a socket its id and runs `action` on it, before anyone else can.
pub fn insert(mut socket: Socket, action: impl FnOnce(&mut Socket)) -> Option<i32> {
    let mut editor = EDITOR.lock();
    let slot = editor.obtain();
    let Some(number) = editor.insert(&DIRECTORY, slot) else {
        editor.recycle(slot);
        return None;
    };
    drop(editor);
    socket.id = number as i32;
    let mut contents = slot.0.lock();
    action(contents.insert(socket));
    free_if_finished(slot, contents);
    Some(number as i32)
}

/// Runs `action` under the socket's lock. `None` if there is no such socket.
#[inline]
pub fn with<R>(id: i32, action: impl FnOnce(&mut Socket) -> R) -> Option<R> {
    with_corked(id, |socket| {
        socket.uncork();
        (!socket.finished).then(|| action(socket))
    })?
}

/// The same, but what is corked stays so.
#[inline]
pub fn with_corked<R>(id: i32, action: impl FnOnce(&mut Socket) -> R) -> Option<R> {
    let slot = DIRECTORY.candidate(id as u32)?;
    apply(slot, slot.0.lock(), id, action)
}

/// The same, unless another thread is using the socket.
pub fn try_with_corked<R>(id: i32, action: impl FnOnce(&mut Socket) -> R) -> Option<R> {
    let slot = DIRECTORY.candidate(id as u32)?;
    apply(slot, slot.0.try_lock()?, id, action)
}

#[inline]
fn apply<R>(
    slot: &'static Slot,
    mut contents: MutexGuard<Option<Socket>>,
    id: i32,
    action: impl FnOnce(&mut Socket) -> R,
) -> Option<R> {
    let result = action(contents.as_mut().filter(|socket| socket.id == id)?);
    free_if_finished(slot, contents);
    Some(result)
}

#[inline]
fn free_if_finished(slot: &'static Slot, mut contents: MutexGuard<Option<Socket>>) {
    if let Some(mut socket) = contents.take_if(|socket| socket.finished) {
        drop(contents);
        socket.harvest();
        let mut editor = EDITOR.lock();
        editor.remove(&DIRECTORY, socket.id as u32);
        editor.recycle(slot);
    }
}

/// In rising order.
pub fn ids() -> Vec<i32> {
    let mut ids: Vec<_> = EDITOR.lock().numbers().map(|number| number as i32).collect();
    ids.sort_unstable();
    ids
}
