//! What needs `unsafe` in this folder: borrowed descriptors, an `ioctl` and `getaddrinfo`.

use socket2::{SockAddr, SockAddrStorage};
use std::ffi::{CStr, c_int};
use std::net::SocketAddr;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::ptr;

/// As in linux/sockios.h.
const SIOCOUTQ: libc::Ioctl = libc::TIOCOUTQ;

pub enum Descriptor {
    Owned(OwnedFd),
    Bound(BoundFd),
}

/// A service's own descriptor.
pub struct BoundFd(RawFd);

impl BoundFd {
    /// `None` for a negative number.
    ///
    /// # Safety
    /// The caller keeps it open while it is bound, and gives it up if the socket reads its end.
    pub unsafe fn new(fd: RawFd) -> Option<Self> {
        (fd >= 0).then_some(Self(fd))
    }
}

impl Descriptor {
    /// Skynet closes a bound descriptor once it has read its end.
    pub fn adopt(&mut self) {
        if let Self::Bound(BoundFd(fd)) = *self {
            // SAFETY: by that rule the service has given the descriptor up.
            *self = Self::Owned(unsafe { OwnedFd::from_raw_fd(fd) });
        }
    }
}

impl AsFd for Descriptor {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self {
            Self::Owned(fd) => fd.as_fd(),
            // SAFETY: it is not negative, and the service keeps it open.
            Self::Bound(BoundFd(fd)) => unsafe { BorrowedFd::borrow_raw(*fd) },
        }
    }
}

/// Bytes of a TCP connection that the kernel has taken and may yet have to send, or send again. 0 if it
/// does not say.
pub fn unacknowledged(fd: &Descriptor) -> u64 {
    let mut bytes: c_int = 0;
    // SAFETY: this request writes one `int`, or fails.
    unsafe { libc::ioctl(fd.as_fd().as_raw_fd(), SIOCOUTQ, &mut bytes) };
    bytes.max(0) as u64
}

/// Every address of a host, in the resolver's order, or the resolver's words for a failure.
/// Blocks. std's own lookup takes only UTF-8, and rewords the failure.
pub fn look_up(host: Option<&CStr>, port: u16, socket_type: c_int) -> Result<Vec<SocketAddr>, Vec<u8>> {
    let service = format!("{port}\0");
    let mut found = Vec::new();
    // SAFETY: all zeros is a valid `addrinfo`, both strings end in NUL, an address is at most the
    // storage's size, and the list is read before it is freed.
    unsafe {
        let hints = libc::addrinfo { ai_socktype: socket_type, ..std::mem::zeroed() };
        let mut list = ptr::null_mut();
        let host = host.map_or(ptr::null(), CStr::as_ptr);
        match libc::getaddrinfo(host, service.as_ptr().cast(), &hints, &mut list) {
            0 => {}
            libc::EAI_SYSTEM => return Err(crate::base::os::describe(std::io::Error::last_os_error())),
            error => return Err(CStr::from_ptr(libc::gai_strerror(error)).to_bytes().to_vec()),
        }
        for entry in std::iter::successors(list.as_ref(), |entry| entry.ai_next.as_ref()) {
            let mut storage = SockAddrStorage::zeroed();
            let len = entry.ai_addrlen.min(storage.size_of());
            ptr::copy_nonoverlapping(entry.ai_addr.cast::<u8>(), (&raw mut storage).cast(), len as usize);
            found.extend(SockAddr::new(storage, len).as_socket());
        }
        libc::freeaddrinfo(list);
    }
    Ok(found)
}
