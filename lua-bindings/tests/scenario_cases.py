"""Our own Lua scenarios. Each checks itself and prints a trace, which must match the C core's.

Those that need no tree also have their trace in expected/, which `run.py --record` writes.
"""

from __future__ import annotations

import re
import socket
import struct
from contextlib import ExitStack
from functools import partial

from clients import connect, descriptor_count, eventually, read_to_end, read_until
from cores import Core, Cores, on_each_core
from workspace import HERE, Workspace

from testkit import Node, Setting, Skip, expect_same_lines

CONNECTIONS = 1000
CONNECTIONS_AT_ONCE = 50
ENDINGS = (b"client closes\n", b"server closes\n", b"client resets\n")

EXPECTED = HERE / "expected"
NAMES = sorted(file.stem for file in (HERE / "scenarios").glob("*.lua"))
# These use parts of skynet that are not built in.
NEED_TREE = ("c_gate", "memory", "multicast")
PORTABLE = [name for name in NAMES if name not in NEED_TREE]

# Scripts that a scenario writes for itself are found last.
SERVICE_PATHS = ("service/?", "scenarios/?", "built_in/?", "support/?", "support/?/init", "?")
SETTINGS = {
    # Workers beyond the fourth take several messages a turn on the C core, even after a KILL.
    "dead_callees": {"thread": 4},
    "loader": {"preload": "./support/preload.lua", "lua_cpath": "./luaclib/?.so;./more/?.so"},
}

# What the core or a stock C service must log during a scenario.
LOG_LINES = {
    "c_gate": [r"FAILED launch gate|launch gate FAILED"],
    "commands": [r"\] several 1 nil true values$", r"\] nil$"],
    "errors": [r"\] a log line with 100% and %s in it$", r"\] long x{5000} end$"],
    "kill": [r"\] KILL :[0-9a-f]+$"],
    "launches": [r"\] LAUNCH snlua puppet a 2 c d$"],
    "loader": [r"broken\.lua:1:", r"raising\.lua:1: on purpose"],
    "memlimit": [r"Set memory limit to 4\.00 M", r"Memory warning [\d.]+ M"],
    "replies": [r"Maybe forgot response session \d+ from :\w+", r"replies\.lua:\d+: on purpose"],
    "startup": [r"init service failed: .*startup\.lua:\d+: on purpose"],
    "threads": [r"threads\.lua:\d+: on purpose"],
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
    has_half_close = core.is_current or core.mentions("skynet-src/socket_info.h", "INFO_CLOSING")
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


def start_scenario(core: Core, workspace: Workspace, name: str, **settings: Setting) -> Node:
    return workspace.start(
        name,
        luaservice=";".join(f"./{path}.lua" for path in SERVICE_PATHS),
        lua_path="./lualib/?.lua;./support/?.lua;./?.lua",
        port=workspace.ports[8001],
        connections=CONNECTIONS,
        jemalloc=core.mentions("skynet", "<jemalloc>"),
        **settings,
    )


def await_trace(core: Core, node: Node) -> list[str]:
    verdict = node.wait_for(r"scenario (passed|failed|skipped)(?:: (.*))?")
    if verdict[1] == "skipped" and not core.is_built_in:
        raise Skip(verdict[2])
    assert verdict[1] == "passed", verdict[2]
    return re.findall(r"\] trace: (.*)", node.stdout)


def observe(core: Core, name: str) -> list[str]:
    with Workspace(core) as workspace:
        node = start_scenario(core, workspace, name, **SETTINGS.get(name, {}))
        if name in PEERS:
            PEERS[name](core, node, workspace.ports[8001])
        trace = await_trace(core, node)
        for line in LOG_LINES.get(name, []):
            node.wait_for(line)
        return trace


def observe_as_recorded(core: Core, name: str) -> list[str]:
    trace = observe(core, name)
    if name in PORTABLE and core.is_current:
        expect_same_lines((EXPECTED / f"{name}.txt").read_text().splitlines(), trace)
    return trace


def record(cores: Cores, name: str) -> None:
    assert cores.stock.is_current, "record on a tree of skynet's master branch"
    (EXPECTED / f"{name}.txt").write_text("\n".join(observe(cores.stock, name)) + "\n")


CASES = {
    f"scenario/{name}": on_each_core(lambda core, name=name: observe_as_recorded(core, name))
    for name in NAMES
}
BUILT_IN_CASES = {
    f"built-in/scenario/{name}": lambda cores, name=name: observe_as_recorded(cores.built_in, name)
    for name in PORTABLE
}
RECORDINGS = {f"record/{name}": partial(record, name=name) for name in PORTABLE}
