"""Our own Lua scenarios. Each checks itself and prints a trace, which must match the C core's."""

from __future__ import annotations

import re
import socket
import struct
from contextlib import ExitStack

from clients import connect, descriptor_count, eventually, read_to_end, read_until
from cores import Core, on_each_core
from workspace import HERE, Workspace

from testkit import Node, Skip

CONNECTIONS = 1000
CONNECTIONS_AT_ONCE = 50
ENDINGS = (b"client closes\n", b"server closes\n", b"client resets\n")

# What the core or a stock C service must log during a scenario.
LOG_LINES = {
    "errors": [r"\] a log line with 100% and %s in it$", r"\] long x{5000} end$"],
    "kill": [r"\] KILL :[0-9a-f]+$"],
    "launches": [r"\] LAUNCH snlua puppet a 2 c d$", r"FAILED launch gate|launch gate FAILED"],
    "signal": [r"recv a signal 0", r"Current Memory [\d.]+K"],
    "stat": [r"May overload, message queue length = \d+", r"maybe in an endless loop"],
}


def half_close_peer(core: Core, node: Node, port: int) -> None:
    node.wait_for("listening$")
    with connect(port) as connection:
        read_until(connection, b"ready\n")
        connection.sendall(b"request")
        connection.shutdown(socket.SHUT_WR)
        reply = read_to_end(connection)
    has_half_close = core.mentions("skynet-src/socket_info.h", "SOCKET_INFO_CLOSING")
    expected = b"reply" * (1 << 20) if has_half_close else b""
    assert reply == expected, f"the reply has {len(reply)} bytes, not {len(expected)}"


def churn_peer(_: Core, node: Node, port: int) -> None:
    node.wait_for("listening$")
    before = descriptor_count(node)
    for first in range(0, CONNECTIONS, CONNECTIONS_AT_ONCE):
        with ExitStack() as batch:
            connections = [batch.enter_context(connect(port)) for _ in range(CONNECTIONS_AT_ONCE)]
            for number, connection in enumerate(connections, first):
                ending = ENDINGS[number % len(ENDINGS)]
                connection.sendall(ending)
                read_until(connection, ending)
                if ending == b"server closes\n":
                    assert read_to_end(connection) == b""
                elif ending == b"client resets\n":
                    no_linger = struct.pack("ii", 1, 0)
                    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_linger)
    eventually(lambda: descriptor_count(node) <= before, "descriptors are left open")


# Scenarios whose peer does what a skynet socket cannot.
PEERS = {"half_close": half_close_peer, "churn": churn_peer}


def observe(core: Core, name: str) -> list[str]:
    with Workspace(core) as workspace:
        port = workspace.ports[8001]
        # Workers beyond the fourth take several messages a turn on the C core, even after a KILL.
        threads = 4 if name == "dead_callees" else 8
        node = workspace.start(
            name,
            port=port,
            thread=threads,
            connections=CONNECTIONS,
            jemalloc=core.mentions("skynet", "<jemalloc>"),
        )
        if name in PEERS:
            PEERS[name](core, node, port)
        verdict = node.wait_for(r"scenario (passed|failed|skipped)(?:: (.*))?")
        if verdict[1] == "skipped":
            raise Skip(verdict[2])
        assert verdict[1] == "passed", verdict[2]
        for line in LOG_LINES.get(name, []):
            node.wait_for(line)
        return re.findall(r"\] trace: (.*)", node.stdout)


CASES = {
    f"scenario/{file.stem}": on_each_core(lambda core, name=file.stem: observe(core, name))
    for file in sorted((HERE / "scenarios").glob("*.lua"))
}
