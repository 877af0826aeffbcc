//! Running in the background, with a pid file.
//!
//! The lock on the file, not the number in it, says whether a node is running. The command that
//! started the node returns only when the node has booted, with its errors and its status.

use crate::base::os;
use crate::base::text::join;
use crate::memory::ledger;
use rustix::fs::{FlockOperation, flock};
use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::io::{self, PipeWriter, Read, Write};
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

static PIDFILE: OnceLock<PathBuf> = OnceLock::new();

/// The daemon's end of the pipe that its starter waits on. Dropping it reports a failure.
pub struct Starter {
    pipe: PipeWriter,
    null: File,
}

impl Starter {
    pub fn report_success(mut self) {
        // Neither failure harms the node: the starter is gone, or stderr stays as it was.
        let _ = rustix::stdio::dup2_stderr(&self.null);
        let _ = self.pipe.write_all(b"!");
    }
}

fn path_of(pidfile: &CStr) -> &Path {
    Path::new(OsStr::from_bytes(pidfile.to_bytes()))
}

/// If one of them is closed, the next file takes its number and gets what is printed.
pub fn open_standard_descriptors() {
    let open_null = || rustix::fs::open("/dev/null", rustix::fs::OFlags::RDWR, rustix::fs::Mode::empty());
    while let Some(standard) = open_null().ok().filter(|null| null.as_raw_fd() <= 2) {
        let _ = standard.into_raw_fd();
    }
}

/// Returns only in the daemon. Call it before any thread is started.
pub fn detach(pidfile: &CStr) -> Result<Starter, Vec<u8>> {
    let failed = |error| join!("Can't create pidfile [", pidfile.to_bytes(), "] : ", os::describe(error));
    open_standard_descriptors();
    let mut file = match lock(path_of(pidfile)).map_err(failed)? {
        Ok(file) => file,
        Err(holder) => return Err(join!("Skynet is already running, pid = ", holder.trim_ascii(), ".")),
    };
    let starter = fork().map_err(|error| join!("Can't daemonize : ", os::describe(error)))?;
    file.set_len(0)
        .and_then(|()| file.write_all(format!("{}\n", std::process::id()).as_bytes()))
        .map_err(failed)?;
    PIDFILE.get_or_init(|| std::path::absolute(path_of(pidfile)).unwrap_or_else(|_| path_of(pidfile).into()));
    // The lock lasts as long as the descriptor.
    let _ = file.into_raw_fd();
    Ok(starter)
}

/// Does nothing unless this process is a daemon.
pub fn remove_own_pidfile() {
    // Someone else may have removed it.
    let _ = PIDFILE.get().map(std::fs::remove_file);
}

pub fn remove_pidfile(pidfile: &CStr) -> io::Result<()> {
    std::fs::remove_file(path_of(pidfile))
}

/// The locked file, or what it says if another process has it locked.
fn lock(path: &Path) -> io::Result<Result<File, Vec<u8>>> {
    loop {
        let file = File::options().write(true).create(true).truncate(false).mode(0o644).open(path)?;
        match flock(&file, FlockOperation::NonBlockingLockExclusive) {
            Err(rustix::io::Errno::WOULDBLOCK) => return std::fs::read(path).map(Err),
            locked => locked?,
        }
        // A node that was just ending may have removed the file that we opened.
        if path.metadata().is_ok_and(|named| file.metadata().is_ok_and(|ours| ours.ino() == named.ino())) {
            return Ok(Ok(file));
        }
    }
}

fn fork() -> io::Result<Starter> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    let (mut reader, pipe) = io::pipe()?;
    // SAFETY: the process has one thread, so the child is a whole copy of it.
    match unsafe { libc::fork() } {
        -1 => return Err(io::Error::last_os_error()),
        0 => ledger::resume_recording(),
        _ => {
            drop(pipe);
            let booted = reader.read_exact(&mut [0]).is_ok();
            // SAFETY: it only ends the process. `exit` would flush buffers that the child has too.
            unsafe { libc::_exit(i32::from(!booted)) }
        }
    }
    rustix::process::setsid()?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    Ok(Starter { pipe, null })
}
