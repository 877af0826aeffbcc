"""Starts nodes of puppets (puppet.c) for one case, and gives them orders."""

from __future__ import annotations

import itertools
import os
import re
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from rig import Rig

import testkit
from testkit.node import DEFAULT_TIMEOUT

HERE = Path(__file__).resolve().parent
# The sender of every order: NOBODY of support/scenario.h.
SENDER = ":01fffff0"
_POLL_SECONDS = 0.05

T = TypeVar("T")


def eventually(probe: Callable[[], T], claim: str) -> T:
    """Waits for a state that no line announces."""
    deadline = time.monotonic() + DEFAULT_TIMEOUT
    while not (result := probe()):
        assert time.monotonic() < deadline, f"it never came true that {claim}"
        time.sleep(_POLL_SECONDS)
    return result


def as_number(address: str) -> int:
    return int(address.lstrip(":"), 16)


class Troupe:
    """A node of puppets. Each is known by its address, and orders go to `first` by default."""

    def __init__(self, node: testkit.Node) -> None:
        self.node = node
        self.wait_for = node.wait_for
        self._sessions = itertools.count(1)
        self.first, self.own_pid = node.wait_for(r"^ready (\S+) as process (\d+)$").groups()

    def tell(self, order: str, to: str | None = None) -> int:
        """Returns the order's session, without waiting."""
        session = next(self._sessions)
        self._write(f"{as_number(to or self.first)} {session} {order}")
        return session

    def ask(self, order: str, to: str | None = None) -> str:
        return self.wait_for(rf"^done {self.tell(order, to)} (.*)$")[1]

    def command(self, line: str, to: str | None = None) -> str:
        return self.ask(f"command {line}", to)

    def launch(self, line: str = "puppet") -> str:
        address = self.command(f"LAUNCH {line}").lower()
        assert address.startswith(":"), f"cannot launch {line!r}"
        return address

    def stick(self, how: str, to: str | None = None) -> int:
        """Keeps a puppet `computing` or `blocked` until `release`. Returns the session."""
        session = self.tell(f"stick {how}", to)
        self.wait_for(f"^stuck {session}$")
        return session

    def release(self) -> None:
        self._write("release")

    def signal(self, number: int) -> None:
        self.node.process.send_signal(number)

    def finish(self) -> str:
        """Ends the node with ABORT, and returns all of its output."""
        self.tell("command ABORT")
        outcome = self.node.wait()
        assert outcome.status == 0, outcome
        return outcome.stdout

    def resident_bytes(self, figure: str = "VmRSS") -> int:
        status = Path(f"/proc/{self.node.process.pid}/status").read_text()
        return int(re.search(rf"{figure}:\s*(\d+) kB", status)[1]) << 10

    def _write(self, line: str) -> None:
        self.node.process.stdin.write(os.fsencode(line) + b"\n")
        self.node.process.stdin.flush()


class Stage(ExitStack):
    """Use it in a `with` block, which ends every node started on it."""

    def __init__(self, rig: Rig) -> None:
        super().__init__()
        self.rig = rig
        self.folder = rig.folder
        rig.install(str(HERE / "puppet"))

    def start(self, prefix: Sequence[str] = (), **settings: testkit.Setting) -> testkit.Node:
        self.rig.configure({"bootstrap": "puppet first", "thread": 4, **settings})
        return self.enter_context(self.rig.start(prefix))

    def troupe(self, prefix: Sequence[str] = (), **settings: testkit.Setting) -> Troupe:
        return Troupe(self.start(prefix, **settings))
