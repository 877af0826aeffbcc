//! Safe forms of the few C library calls that neither std nor rustix offers.

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use std::ffi::{CStr, c_int, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::BorrowedFd;

/// `strerror`'s words for an error, without the number that Rust appends.
pub fn describe(error: impl Into<io::Error>) -> Vec<u8> {
    let error = error.into();
    let Some(code) = error.raw_os_error() else {
        return error.to_string().into_bytes();
    };
    let mut text = [0u8; 128];
    // SAFETY: the call writes at most the length it is given, with a final NUL.
    unsafe { libc::strerror_r(code, text.as_mut_ptr().cast(), text.len()) };
    CStr::from_bytes_until_nul(&text).map_or(Vec::new(), |text| text.to_bytes().to_vec())
}

/// A Unix time in the local zone, as `strftime` formats it.
pub fn local_time(seconds: u64, format: &CStr) -> Vec<u8> {
    let mut parts = MaybeUninit::<libc::tm>::zeroed();
    let mut text = [0u8; 64];
    // SAFETY: all zeros is a valid `tm`, and `strftime` writes at most the length it is given.
    let len = unsafe {
        libc::localtime_r(&(seconds as libc::time_t), parts.as_mut_ptr());
        libc::strftime(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), parts.as_ptr())
    };
    text[..len].to_vec()
}

/// Writes through C's `stdout` and flushes it, so the text keeps its place among `printf`s.
pub fn print(text: &[u8]) -> io::Result<()> {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: `stdout` is always a valid stream, and stdio locks it.
    let written = unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout) == text.len() && libc::fflush(stdout) == 0
    };
    written.then_some(()).ok_or_else(io::Error::last_os_error)
}

/// Writes all of `bytes`, or gives up when the reader takes nothing for a moment. It allocates
/// nothing and takes no lock.
pub fn write_unless_blocked(file: BorrowedFd, mut bytes: &[u8]) -> bool {
    /// Guessed: a reader that is only short of processor time is back sooner.
    const PATIENCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 250_000_000 };
    while !bytes.is_empty() {
        let written = poll(&mut [PollFd::new(&file, PollFlags::OUT)], Some(&PATIENCE)).and_then(|ready| {
            // A pipe that is ready has room for this much.
            let piece = &bytes[..bytes.len().min(libc::PIPE_BUF)];
            if ready == 0 { Ok(0) } else { rustix::io::write(file, piece) }
        });
        match written {
            Ok(len @ 1..) => bytes = &bytes[len..],
            Err(Errno::INTR) => {}
            _ => return false,
        }
    }
    true
}

/// Has `exit` call `handler` with its status, which `atexit` would not pass. Every glibc has this call.
pub fn at_exit(handler: extern "C" fn(c_int, *mut c_void)) {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    // SAFETY: the library is never unloaded, so the function lasts.
    unsafe { on_exit(handler, std::ptr::null_mut()) };
}

/// How often this thread has given up its processor to wait for something.
pub fn times_blocked() -> i64 {
    let mut usage = MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: all zeros is a valid `rusage`, and the call only fills it in.
    unsafe {
        libc::getrusage(libc::RUSAGE_THREAD, usage.as_mut_ptr());
        usage.assume_init().ru_nvcsw
    }
}

/// A view of one thread from the others.
#[derive(Clone, Copy)]
pub struct ThreadProbe {
    id: c_int,
    cpu_clock: libc::clockid_t,
}

impl ThreadProbe {
    pub fn current() -> Self {
        let mut cpu_clock = 0;
        // SAFETY: the calling thread is alive, and the call only fills in the id.
        unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut cpu_clock) };
        let id = rustix::thread::gettid().as_raw_nonzero().get();
        Self { id, cpu_clock }
    }

    /// Nanoseconds of processor time used; 0 once the thread has ended.
    pub fn cpu(self) -> u64 {
        let mut time = libc::timespec::default();
        // SAFETY: the call only fills in `time`, and fails on a clock that is gone.
        unsafe { libc::clock_gettime(self.cpu_clock, &mut time) };
        time.tv_sec as u64 * super::clock::SECOND + time.tv_nsec as u64
    }

    /// Whether the thread is on a processor or waiting for one. False if `/proc` cannot say.
    pub fn is_runnable(self) -> bool {
        let stat = std::fs::read(format!("/proc/self/task/{}/stat", self.id)).unwrap_or_default();
        // The state follows the name, which is in brackets and may hold any byte.
        stat.rsplit(|&byte| byte == b')').next().is_some_and(|rest| rest.starts_with(b" R"))
    }
}
