"""Runs a script of the C harness as its `//@` lines say (see c-tests/README.md)."""

import os
import re
import signal
import socket
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from . import ROOT, loopback
from .config import Setting
from .cores import Core, Missing
from .nodes import Nodes
from .process import PATIENCE, Outcome
from .releases import ALL_FEATURES, GENERATIONS, Generation

# The script, with a logger whose lines it can read.
SCRIPTED: dict[str, Setting] = {
    "bootstrap": "actor script",
    "logservice": "actor",
    "logger": "logger",
}


@dataclass
class Scenario:
    source: Path
    settings: dict[str, Setting] = field(default_factory=dict)
    # The C core's first four workers take one message a turn, so none delivers after an EXIT.
    threads: list[str] = field(default_factory=lambda: ["4"])
    needs: list[str] = field(default_factory=list)
    modules: list[str] = field(default_factory=list)
    flags: set[str] = field(default_factory=set)
    stderr_from: str | None = None
    runs: int = 1

    @classmethod
    def parse(cls, source: Path, text: str, keywords: str) -> Self:
        """`keywords` are those that the suite acts on, besides `needs`, `set` and `slow`."""
        known = {"needs", "set", "slow", *keywords.split()}
        self = cls(source)
        for line in re.findall(r"^//@ (.*)", text, re.MULTILINE):
            match line.split() if line.partition(" ")[0] in known else None:
                case ["threads", *counts]:
                    self.threads = counts
                case ["needs", *features] if ALL_FEATURES.issuperset(features):
                    self.needs += features
                case ["modules", *names]:
                    self.modules = names
                case ["set", key, *_]:
                    self.settings[key] = line.removeprefix(f"set {key}")[1:]
                case ["stderr", *words]:
                    self.stderr_from = " ".join(words)
                case ["repeat", runs]:
                    self.runs = int(runs)
                case ["daemon" | "native" | "preload" | "slow" | "stock-logger" as flag]:
                    self.flags.add(flag)
                case _:
                    raise ValueError(f"{source}: cannot understand '//@ {line}'")
        return self

    def require_features(self, core: Core) -> None:
        if lacking := [name for name in self.needs if name not in core.features]:
            raise Missing(f"it needs {' and '.join(lacking)}")

    def trace(self, core: Core) -> list[str]:
        """What it prints, which must not depend on the number of workers."""
        self.require_features(core)
        first, *others = self.threads
        trace = self._trace(core, first)
        for threads in others:
            assert self._trace(core, threads) == trace, f"{core.name}, thread = {threads}"
        return trace

    def _trace(self, core: Core, threads: str) -> list[str]:
        with Nodes(core) as nodes:
            nodes.install(self.source, *self.modules)
            stock_logger = "stock-logger" in self.flags
            nodes.settings |= {"bootstrap": SCRIPTED["bootstrap"]} if stock_logger else SCRIPTED
            nodes.settings |= {} if threads == "default" else {"thread": threads}
            nodes.settings |= self.settings
            is_daemon = "daemon" in self.flags
            lines = _trace_daemon(nodes) if is_daemon else _lines(nodes.run(), self.stderr_from)
        untrue = [line for line in lines if line.startswith("UNTRUE")]
        assert not untrue, "\n".join([f"a claim fails on {core.name}:", *lines])
        return lines


SCENARIOS = {
    source.stem: Scenario.parse(
        source, source.read_text(), "daemon modules stderr stock-logger threads"
    )
    for source in sorted((ROOT / "c-tests" / "scenarios").glob("*.c"))
}


def trace_file(name: str, generation: Generation) -> Path:
    """A generation has one only where it differs from the next newer generation."""
    return ROOT / "c-tests" / "expected" / generation.name / f"{name}.txt"


def recorded_trace(name: str, generation: Generation) -> list[str]:
    """The nearest newer generation's trace, or an older one's if the feature was dropped."""
    at = GENERATIONS.index(generation)
    for nearest in (*GENERATIONS[at::-1], *GENERATIONS[at + 1 :]):
        if trace_file(name, nearest).exists():
            return trace_file(name, nearest).read_text().splitlines()
    raise AssertionError("no trace is recorded; run with --record --tree=DIR")


def _trace_daemon(nodes: Nodes) -> list[str]:
    """Starts the daemon, starts it again while it runs, and then lets it end."""
    pid_file = nodes.folder / "node.pid"
    server, port = loopback.listen()
    nodes.enter_context(server)
    nodes.settings |= {"daemon": pid_file.name, "runner_port": port}
    first = nodes.start()
    lines = []
    try:
        connection = nodes.enter_context(server.accept()[0])
        connection.settimeout(PATIENCE)
        for line in nodes.enter_context(connection.makefile()):
            lines.append(line.rstrip("\n"))
            if line == "ready\n":
                first.wait_for_status()
                pid = pid_file.read_text().strip()
                second = _lines(nodes.run())
                lines += [f"second start: {each.replace(pid, 'PID')}" for each in second]
                connection.shutdown(socket.SHUT_WR)
        lines.append(f"the pid file {'remains' if pid_file.exists() else 'is removed'}")
        return [*_lines(first.wait()), *lines]
    except BaseException:
        kill_daemon(pid_file)
        raise


def kill_daemon(pid_file: Path) -> None:
    """A daemon has left the process group that `Node.stop` kills."""
    with suppress(OSError, ValueError):
        os.kill(int(pid_file.read_text()), signal.SIGKILL)


def _lines(outcome: Outcome, stderr_from: str | None = None) -> list[str]:
    # Only before v1.2 does the stock logger hear of its own launch.
    lines = re.sub(r"\A\[:\w+\] LAUNCH logger .*\n", "", outcome.stdout).splitlines()
    if stderr_from is not None:
        # Our core says more about a failure than the C core, before and around the shared words.
        errors = re.findall(f"{re.escape(stderr_from)}.*", outcome.stderr)
    else:
        errors = outcome.stderr.splitlines() if outcome.status != 0 else []
    return [*lines, *(f"stderr: {line}" for line in errors), f"exit status {outcome.status}"]
