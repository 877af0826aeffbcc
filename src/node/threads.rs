//! Starting the node's threads.

use super::crash;
use std::io;
use std::thread::JoinHandle;

/// The usual size for a pthread. Skynet's harbor service puts whole messages on the stack.
const USUAL_STACK: u64 = 8 << 20;

/// What a C thread would get, but never less than the usual.
fn stack_size() -> usize {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Stack).current;
    limit.unwrap_or(0).max(USUAL_STACK) as usize
}

pub fn spawn(name: impl Into<String>, work: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    let builder = std::thread::Builder::new().name(name.into()).stack_size(stack_size());
    builder.spawn(|| crash::with_alternate_stack(work))
}

/// For work that must be done even if the process can have no more threads.
pub fn spawn_or_run(name: &str, work: impl FnOnce() + Clone + Send + 'static) {
    if spawn(name, work.clone()).is_err() {
        work();
    }
}
