"""The test's side of a node's sockets and standard input."""

from __future__ import annotations

import os
import select
import socket
import time
from contextlib import suppress
from typing import Callable

from testkit import Node
from testkit.node import DEFAULT_TIMEOUT

_POLL_SECONDS = 0.02
_ANSWER_SECONDS = 0.5


def eventually(condition: Callable[[], object], failure: str) -> None:
    """Waits for a state that no line of output announces."""
    deadline = time.monotonic() + DEFAULT_TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, failure
        time.sleep(_POLL_SECONDS)


def connect(port: int) -> socket.socket:
    return socket.create_connection(("127.0.0.1", port), DEFAULT_TIMEOUT)


def await_listener(port: int) -> None:
    """Waits until something listens on the port, without making a connection that it would log."""

    def listening() -> bool:
        with open("/proc/net/tcp") as table:
            return f"0100007F:{port:04X} 00000000:0000 0A" in table.read()

    eventually(listening, f"nothing listens on 127.0.0.1:{port}")


def read_until(connection: socket.socket, ending: bytes) -> bytes:
    received = b""
    while ending not in received:
        chunk = b""
        with suppress(socket.timeout):
            chunk = connection.recv(65536)
        assert chunk, f"expected {ending!r}, but nothing came after {received!r}"
        received += chunk
    return received


def is_answered(connection: socket.socket, request: bytes) -> bool:
    """Sends the request, and tells whether an answer can be read soon after."""
    connection.sendall(request)
    return bool(select.select([connection], [], [], _ANSWER_SECONDS)[0])


def read_to_end(connection: socket.socket) -> bytes:
    with connection.makefile("rb") as stream:
        return stream.read()


def type_line(node: Node, line: str) -> None:
    assert node.process.stdin is not None
    node.process.stdin.write(f"{line}\n".encode())
    node.process.stdin.flush()


def descriptor_count(node: Node) -> int:
    return len(os.listdir(f"/proc/{node.process.pid}/fd"))
