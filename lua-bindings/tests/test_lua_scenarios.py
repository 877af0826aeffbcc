"""Our own Lua scenarios. Each checks itself and prints a trace, which must match the C core's.

Those that need no tree also have their trace in expected/, which --record writes.
"""

import re
import socket
from contextlib import ExitStack
from functools import partial

import pytest
from workspace import HERE, Workspace, compare, follows_master

from testkit.compiler import INCLUDE
from testkit.loopback import connect, read_to_end, read_until, reset_on_close
from testkit.process import eventually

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
    "bursts": {"lua_cpath": "./?.so"},
    "c_module": {"lua_cpath": "./?.so"},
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


def half_close_peer(core, node, port):
    node.wait_for("listening$")
    with connect(port) as connection:
        read_until(connection, b"ready\n")
        connection.sendall(b"request")
        connection.shutdown(socket.SHUT_WR)
        reply = read_to_end(connection)
    has_half_close = "HALF_CLOSE" in core.features
    expected = b"reply" * (1 << 20) if has_half_close else b""
    is_whole = reply == expected
    assert is_whole, f"the reply has {len(reply)} bytes, not {len(expected)}"


def churn_peer(_, node, port):
    node.wait_for("listening$")
    before = node.usage.num_fds()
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
                    reset_on_close(connection)
    eventually(lambda: node.usage.num_fds() <= before, "every descriptor is closed")


# Scenarios whose peer does what a skynet socket cannot.
PEERS = {"half_close": half_close_peer, "churn": churn_peer}


def observe(workspace, name):
    core = workspace.core
    node = workspace.start_service(
        name,
        luaservice=";".join(f"./{path}.lua" for path in SERVICE_PATHS),
        lua_path="./lualib/?.lua;./support/?.lua;./?.lua",
        port=workspace.ports[8001],
        connections=CONNECTIONS,
        jemalloc="JEMALLOC" in core.features,
        **SETTINGS.get(name, {}),
    )
    if name in PEERS:
        PEERS[name](core, node, workspace.ports[8001])
    verdict, cause = node.wait_for(r"scenario (passed|failed|skipped)(?:: (.*))?").groups()
    if verdict == "skipped" and core.tree:
        pytest.skip(cause)
    assert verdict == "passed", cause
    trace = re.findall(r"\] trace: (.*)", node.stdout)
    for line in LOG_LINES.get(name, []):
        node.wait_for(line)
    return trace


def observe_as_recorded(workspace, name):
    trace = observe(workspace, name)
    if name in PORTABLE and follows_master(workspace.core):
        assert trace == (EXPECTED / f"{name}.txt").read_text().splitlines()
    return trace


def each(names):
    marks = {"stat": pytest.mark.slow}
    params = [pytest.param(name, marks=marks.get(name, [])) for name in names]
    return pytest.mark.parametrize("name", params)


@each(NAMES)
def test_on_each_core(cores, candidate, name):
    compare(partial(observe_as_recorded, name=name), [cores.c_core], [candidate])


@each(PORTABLE)
def test_on_the_built_in_layer(core, name):
    with Workspace(core) as workspace:
        observe_as_recorded(workspace, name)


@each(sorted(file.stem for file in (HERE / "built_in").glob("*.lua")))
def test_only_on_the_built_in_layer(cores, core, name):
    headers = [f"-I{INCLUDE}", f"-I{cores.build.parent / 'lua/include'}"]
    with Workspace(core) as workspace:
        workspace.link("tally.so", cores.cache.module(HERE / "built_in/tally.c", *headers))
        assert observe(workspace, name), "nothing was checked"


@pytest.mark.record
@each(PORTABLE)
def test_record(cores, name):
    if not follows_master(cores.c_core):
        pytest.skip("Lua traces are recorded on a tree of skynet's master branch")
    with Workspace(cores.c_core) as workspace:
        (EXPECTED / f"{name}.txt").write_text("\n".join(observe(workspace, name)) + "\n")
