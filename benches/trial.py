"""One run of one row on one variant."""

import ctypes
import math
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from testkit.loopback import free_ports
from testkit.process import Node, ProcessError

from .model import Program, Readings, Row
from .stage import Command, Stage
from .variants import Variant

# The warm-up's length as a share of the window's; a guess that fills caches and mailboxes.
_WARM_UP_SHARE = 1 / 3
# For setting up and draining. Above the programs' own 30 s, so that they can say what is wrong.
_ALLOWANCE_SECONDS = 90
# The cause comes first; after it a server may log a line for each connection.
_QUOTED_LINES = 12


@dataclass(frozen=True)
class Trial:
    node: Command
    client: Command | None
    timeout: float

    def commands(self) -> list[Command]:
        """Each starts when the one before it is ready."""
        return [self.node, self.client] if self.client else [self.node]

    def run(self) -> Readings:
        """Raises ProcessError if a program's own checks fail, or if it crashes or hangs."""
        with Node(self.node.words, self.node.cwd) as node:
            if self.client is None:
                return await_readings(node, "result", self.timeout)
            await_readings(node, "ready", self.timeout)
            clock = processor_clock(node.process.pid)
            processor, wall = time.clock_gettime(clock), time.monotonic()
            with watching([node]), Node(self.client.words, self.client.cwd) as client:
                readings = await_readings(client, "result", self.timeout)
                processor, wall = time.clock_gettime(clock) - processor, time.monotonic() - wall
            return {**readings, "cpu": processor / wall}


def await_readings(program: Node, word: str, timeout: float) -> Readings:
    """The KEY=VALUE pairs of the first line that starts with `word`."""
    line = program.wait_for(rf"^({word}|fail)\b ?(.*)\n", timeout)
    if line[1] == "fail":
        raise ProcessError(f"{line[2]}\n{_first_lines(program.stop().stderr)}".strip())
    pairs = (pair.split("=") for pair in line[2].split())
    return {key: float(value) for key, value in pairs}


@contextmanager
def watching(servers: Sequence[Node]) -> Iterator[None]:
    """Adds what the servers printed to a client's failure, and fails if a server has."""
    try:
        yield
    except ProcessError as error:
        raise ProcessError("\n".join([str(error), *map(_describe_server, servers)])) from None
    for server in servers:
        if server.process.poll() is not None or "\nfail " in server.stdout:
            raise ProcessError(_describe_server(server))


def timeout_for(window: float) -> float:
    return 2 * window + _ALLOWANCE_SECONDS


def prepare(stage: Stage, row: Row, variant: Variant, seconds: float) -> Trial:
    window = seconds * row.length
    run = {
        "warm_up_ms": math.ceil(1000 * window * _WARM_UP_SHARE),
        "window_ms": math.ceil(1000 * window),
    }
    if row.client is not None:
        run["port"] = free_ports(1)[0]
    label = f"{row.name}.{variant.name}"
    node = stage.command(_program(row, variant), variant, run, label)
    client = stage.command(row.client, variant, run, f"{label}.client") if row.client else None
    return Trial(node, client, timeout_for(window))


def _program(row: Row, variant: Variant) -> Program:
    if variant.engine == "limit" and row.limit is not None:
        return row.limit
    if variant.engine == "tokio":
        return replace(
            row.node, language="rust", settings={**row.node.settings, **variant.settings}
        )
    return row.node


def _describe_server(node: Node) -> str:
    status = node.process.poll()
    outcome = node.stop()
    state = "was running" if status is None else f"had ended with status {status}"
    return f"The server {state}. It printed:\n{_first_lines(outcome.stdout + outcome.stderr)}"


def _first_lines(output: str) -> str:
    return "\n".join(output.splitlines()[:_QUOTED_LINES])


def processor_clock(pid: int) -> int:
    """Counts in nanoseconds, where /proc/PID/stat has only hundredths of a second."""
    clock = ctypes.c_int()
    error = ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    if error:
        raise OSError(error, os.strerror(error))
    return clock.value
