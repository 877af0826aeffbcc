"""The test's side of a node's sockets. All of it is on loopback."""

import socket
import struct
from contextlib import ExitStack, suppress

from .process import PATIENCE


def free_ports(count: int) -> list[int]:
    """`count` distinct TCP ports that are free at the time of the call."""
    with ExitStack() as held:
        probes = [held.enter_context(socket.socket()) for _ in range(count)]
        for probe in probes:
            probe.bind(("127.0.0.1", 0))
        return [probe.getsockname()[1] for probe in probes]


def has_ipv6() -> bool:
    """Whether ::1 can be bound; many containers have no IPv6."""
    with suppress(OSError), socket.socket(socket.AF_INET6) as probe:
        probe.bind(("::1", 0))
        return True
    return False


def connect(port: int) -> socket.socket:
    return socket.create_connection(("127.0.0.1", port), PATIENCE)


def listen() -> tuple[socket.socket, int]:
    server = socket.create_server(("127.0.0.1", 0))
    server.settimeout(PATIENCE)
    return server, server.getsockname()[1]


def reset_on_close(connection: socket.socket) -> None:
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def read_until(connection: socket.socket, ending: bytes) -> bytes:
    received = b""
    while ending not in received:
        chunk = b""
        with suppress(TimeoutError):
            chunk = connection.recv(65536)
        assert chunk, f"expected {ending!r}, but nothing came after {received!r}"
        received += chunk
    return received


def read_to_end(connection: socket.socket) -> bytes:
    with connection.makefile("rb") as stream:
        return stream.read()
