//! `skynet_socket.h`: sockets. Any service may use any id; events go to the socket's owner.

use super::convert::{exit_with, handle_or_zero};
use super::socket_buffer::SendBuffer;
use super::socket_info::{SocketInfo, prepend};
use crate::net::{BoundFd, Priority, address, requests};
use crate::node::{self, settings::Extras};
use crate::service::Context;
use crate::service::socket_event::{SKYNET_SOCKET_TYPE_UDP, SocketMessage};
use std::ffi::{c_char, c_int, c_void};
use std::net::SocketAddr;
use std::{ptr, slice};

const FAILED: c_int = -1;

/// A port argument. One out of range is refused, where skynet would keep its low bits.
macro_rules! port {
    ($port:ident) => {
        match u16::try_from($port) {
            Ok(port) => port,
            Err(_) => refuse!(&format!("port {} is not in 0..65535", $port), FAILED),
        }
    };
}

/// For a program with its own threads: prepares sockets, with the limits in the env table.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_socket_init() {
    requests::init(Extras::from_env().unwrap_or_else(|cause| exit_with(cause)).sockets);
}

/// Makes the current or the next `skynet_socket_poll` return 0.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_socket_exit() {
    node::stop_polling();
}

/// Closes every socket, with no events. Unsent data first goes out, while its peers keep reading.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_socket_free() {
    node::close_sockets();
}

/// For a program with its own threads: waits for sockets, and turns what is ready into messages.
/// Returns 1, or 0 after `skynet_socket_exit`. One thread at a time may call it.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_socket_poll() -> c_int {
    node::poll_sockets().into()
}

/// Has nothing to do: sockets read the clock themselves.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_socket_updatetime() {}

/// `peer` is `Some` for a datagram, and holds `None` if its address was bad.
unsafe fn send(
    function: &str,
    context: *mut Context,
    buffer: *const SendBuffer,
    priority: Priority,
    peer: Option<Option<SocketAddr>>,
) -> c_int {
    // SAFETY: the rule at the top of this folder.
    let taken =
        unsafe { buffer.as_ref().ok_or("buffer is NULL").and_then(|buffer| Ok((buffer.id, buffer.take()?))) };
    // SAFETY: the rule at the top of this folder.
    let caller = unsafe { handle_or_zero(context) };
    let cause = match (taken, peer) {
        (Err(cause), _) => cause,
        (_, Some(None)) => "the address is not a packed UDP address",
        (Ok((id, data)), peer) => {
            return if requests::send(caller, id, data, priority, peer.flatten()) { 0 } else { FAILED };
        }
    };
    super::convert::refuse(function, cause);
    FAILED
}

/// Sends data, in order with every earlier send. Returns 0, or -1 if the socket is unknown or
/// closing. The buffer's type says who owns it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_socket_sendbuffer(ctx: *mut Context, buffer: *mut SendBuffer) -> c_int {
    // SAFETY: the argument is passed on as it came.
    unsafe { send("skynet_socket_sendbuffer", ctx, buffer, Priority::High, None) }
}

/// As `skynet_socket_sendbuffer`, but later ordinary sends may go out first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_socket_sendbuffer_lowpriority(
    ctx: *mut Context,
    buffer: *mut SendBuffer,
) -> c_int {
    // SAFETY: the argument is passed on as it came.
    unsafe { send("skynet_socket_sendbuffer_lowpriority", ctx, buffer, Priority::Low, None) }
}

/// Sends a datagram to a packed address, such as `skynet_socket_udp_address` gives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_socket_udp_sendbuffer(
    ctx: *mut Context,
    address: *const c_char,
    buffer: *mut SendBuffer,
) -> c_int {
    // SAFETY: the arguments are passed on as they came.
    unsafe {
        send(
            "skynet_socket_udp_sendbuffer",
            ctx,
            buffer,
            Priority::High,
            Some(packed(address).and_then(address::unpack)),
        )
    }
}

unsafe fn packed<'a>(address: *const c_char) -> Option<&'a [u8]> {
    // SAFETY: a packed address is as long as its first byte says.
    unsafe {
        Some(slice::from_raw_parts(address.cast(), address::packed_len(*address.cast::<u8>().as_ref()?)?))
    }
}

/// For modules from before v1.3. The header has this as an inline function, as skynet's now does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_socket_send(
    ctx: *mut Context,
    id: c_int,
    buffer: *mut c_void,
    sz: c_int,
) -> c_int {
    // SAFETY: the arguments are passed on as they came.
    unsafe { skynet_socket_sendbuffer(ctx, &mut SendBuffer::of_block(id, buffer, sz)) }
}

/// See `skynet_socket_send`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_socket_send_lowpriority(
    ctx: *mut Context,
    id: c_int,
    buffer: *mut c_void,
    sz: c_int,
) -> c_int {
    // SAFETY: the arguments are passed on as they came.
    unsafe { skynet_socket_sendbuffer_lowpriority(ctx, &mut SendBuffer::of_block(id, buffer, sz)) }
}

/// See `skynet_socket_send`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_socket_udp_send(
    ctx: *mut Context,
    id: c_int,
    address: *const c_char,
    buffer: *const c_void,
    sz: c_int,
) -> c_int {
    // SAFETY: the arguments are passed on as they came.
    unsafe { skynet_socket_udp_sendbuffer(ctx, address, &mut SendBuffer::of_block(id, buffer, sz)) }
}

/// Listens on `host`, or with NULL or "" on every IPv4 address. Returns the id or -1. A CONNECT
/// event gives the real port; `skynet_socket_start` begins accepting.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_socket_listen(
    ctx: *mut Context,
    host: *const c_char,
    port: c_int,
    backlog: c_int,
) -> c_int {
    requests::listen(required!(ctx, FAILED).handle(), optional_text!(host), port!(port), backlog)
        .unwrap_or(FAILED)
}

/// Returns the id at once, or -1. CONNECT or ERROR follows; each of the host's addresses is tried.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_socket_connect(ctx: *mut Context, host: *const c_char, port: c_int) -> c_int {
    requests::connect(required!(ctx, FAILED).handle(), required_text!(host, FAILED), port!(port))
        .unwrap_or(FAILED)
}

/// Reads and writes the caller's descriptor as a socket. Closing leaves the descriptor open,
/// unless its end has been read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_socket_bind(ctx: *mut Context, fd: c_int) -> c_int {
    let owner = required!(ctx, FAILED).handle();
    // SAFETY: the caller lends the descriptor on the terms above.
    requests::bind(owner, unsafe { BoundFd::new(fd) }).unwrap_or(FAILED)
}

/// Closes a socket once its unsent data has gone out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_socket_close(ctx: *mut Context, id: c_int) {
    // SAFETY: the rule at the top of this folder.
    requests::close(unsafe { handle_or_zero(ctx) }, id, false);
}

/// Closes a socket now, and discards its unsent data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_socket_shutdown(ctx: *mut Context, id: c_int) {
    // SAFETY: the rule at the top of this folder.
    requests::close(unsafe { handle_or_zero(ctx) }, id, true);
}

/// Begins or resumes reading or accepting, and makes the caller the owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_socket_start(ctx: *mut Context, id: c_int) {
    requests::start(required!(ctx).handle(), id);
}

/// Stops reading until the next `skynet_socket_start`. Events already sent still arrive.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_socket_pause(_ctx: *mut Context, id: c_int) {
    requests::pause(id);
}

/// Sets `TCP_NODELAY`.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_socket_nodelay(_ctx: *mut Context, id: c_int) {
    requests::nodelay(id);
}

/// A UDP socket, bound if `addr` or `port` is given and otherwise unbound IPv4. It needs no start.
/// Returns the id or -1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_socket_udp(ctx: *mut Context, addr: *const c_char, port: c_int) -> c_int {
    requests::udp(required!(ctx, FAILED).handle(), optional_text!(addr), port!(port)).unwrap_or(FAILED)
}

/// Sets the peer that plain sends go to. A name is resolved on this thread. Returns 0 or -1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_socket_udp_connect(
    _ctx: *mut Context,
    id: c_int,
    addr: *const c_char,
    port: c_int,
) -> c_int {
    requests::udp_connect(id, optional_text!(addr), port!(port)).map_or(FAILED, |()| 0)
}

/// An unbound UDP socket with that peer. Returns the id or -1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_socket_udp_dial(
    ctx: *mut Context,
    addr: *const c_char,
    port: c_int,
) -> c_int {
    requests::udp_dial(required!(ctx, FAILED).handle(), optional_text!(addr), port!(port)).unwrap_or(FAILED)
}

/// As `skynet_socket_udp`, but port 0 gives -1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_socket_udp_listen(
    ctx: *mut Context,
    addr: *const c_char,
    port: c_int,
) -> c_int {
    // SAFETY: the arguments are passed on as they came.
    if port == 0 { FAILED } else { unsafe { skynet_socket_udp(ctx, addr, port) } }
}

/// The packed address of a UDP event's sender, which lies inside the event's buffer, with its
/// length in `addrsz`. NULL for other events.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_socket_udp_address(
    message: *mut SocketMessage,
    addrsz: *mut c_int,
) -> *const c_char {
    let (message, _) = (required!(message, ptr::null()), required!(addrsz, ptr::null()));
    if message.r#type != SKYNET_SOCKET_TYPE_UDP || message.buffer.is_null() || message.ud < 0 {
        return ptr::null();
    }
    // SAFETY: a UDP event's address follows its `ud` bytes of data.
    unsafe {
        let address = packed(message.buffer.add(message.ud as usize));
        address
            .inspect(|address| addrsz.write(address.len() as c_int))
            .map_or(ptr::null(), |address| address.as_ptr().cast())
    }
}

/// The sockets that are started or connected, newest first. Free it with `socket_info_release`.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_socket_info() -> *mut SocketInfo {
    requests::info().into_iter().fold(ptr::null_mut(), prepend)
}
