"""Runs a scenario on one skynet executable and returns its trace."""

from __future__ import annotations

import os
import re
import signal
import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import testkit

from .compiler import Compiler
from .scenarios import Scenario

# Only a hang should reach this; the slowest scenario takes 10 s, and more under a wrapper.
_TIMEOUT = 60.0
_PID_FILE = "node.pid"
# Error texts come from the C library, which would translate them.
_ENVIRONMENT = {"LC_ALL": "C"}


@dataclass(frozen=True)
class Core:
    label: str
    executable: Path
    features: frozenset[str]
    compiler: Compiler
    wrapper: Sequence[str]
    # A tree's logger module; without one our core uses its built-in logger.
    stock_logger: Path | None = None

    def trace(self, scenario: Scenario, threads: str) -> list[str]:
        """Raises Skip if this core lacks what the scenario needs."""
        lacking = [name for name in scenario.needs if name not in self.features]
        if lacking:
            raise testkit.Skip(f"needs {' and '.join(lacking)}")
        with testkit.scratch_dir(scenario.name) as folder:
            self._link_modules(scenario, folder)
            settings = _settings(scenario, threads)
            if "daemon" in scenario.flags:
                lines = self._trace_daemon(folder, settings)
            else:
                lines = _lines(self._run(folder, settings), scenario.stderr_from)
        if any(line.startswith("UNTRUE") for line in lines):
            raise AssertionError("\n".join([f"a claim fails on {self.label}:", *lines]))
        return lines

    def _link_modules(self, scenario: Scenario, folder: Path) -> None:
        # All names lead to one file, which is loaded once, so the modules share their variables.
        module = self.compiler.module(scenario.source, self.features)
        for name in ["actor", *scenario.modules]:
            (folder / f"{name}.so").symlink_to(module)
        if self.stock_logger:
            (folder / "logger.so").symlink_to(self.stock_logger)

    def _start(self, folder: Path, settings: dict[str, str]) -> testkit.Node:
        config = testkit.write_config(folder / "config", settings)
        return testkit.Node([*self.wrapper, self.executable, config.name], folder, env=_ENVIRONMENT)

    def _run(self, folder: Path, settings: dict[str, str]) -> testkit.Outcome:
        with self._start(folder, settings) as node:
            return node.wait(_TIMEOUT)

    def _trace_daemon(self, folder: Path, settings: dict[str, str]) -> list[str]:
        """Starts the daemon, starts it again while it runs, and then lets it end."""
        pid_file = folder / _PID_FILE
        lines = []
        with ExitStack() as stack:
            server = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            server.settimeout(_TIMEOUT)
            port = str(server.getsockname()[1])
            settings = {**settings, "daemon": _PID_FILE, "runner_port": port}
            first = stack.enter_context(self._start(folder, settings))
            stack.enter_context(_killed_on_error(pid_file))
            connection = stack.enter_context(server.accept()[0])
            connection.settimeout(_TIMEOUT)
            for line in stack.enter_context(connection.makefile()):
                lines.append(line.rstrip("\n"))
                if line == "ready\n":
                    first.wait_for_status(_TIMEOUT)
                    pid = pid_file.read_text().strip()
                    second = _lines(self._run(folder, settings))
                    lines += [f"second start: {each.replace(pid, 'PID')}" for each in second]
                    connection.shutdown(socket.SHUT_WR)
            lines.append(f"the pid file {'remains' if pid_file.exists() else 'is removed'}")
            return [*_lines(first.wait(_TIMEOUT)), *lines]


@contextmanager
def _killed_on_error(pid_file: Path) -> Iterator[None]:
    """A daemon has left the process group that the test kit kills."""
    try:
        yield
    except BaseException:
        with suppress(OSError, ValueError):
            os.kill(int(pid_file.read_text()), signal.SIGKILL)
        raise


def _settings(scenario: Scenario, threads: str) -> dict[str, str]:
    settings = {"cpath": "./?.so", "bootstrap": "actor script"}
    if "stock-logger" not in scenario.flags:
        settings.update(logservice="actor", logger="logger")
    if threads != "default":
        settings["thread"] = threads
    return {**settings, **scenario.settings}


def _lines(outcome: testkit.Outcome, stderr_from: str | None = None) -> list[str]:
    # Only before v1.2 does the stock logger hear of its own launch.
    lines = re.sub(r"\A\[:\w+\] LAUNCH logger .*\n", "", outcome.stdout).splitlines()
    if stderr_from is not None:
        # Our core says more about a failure than the C core, before and around the shared words.
        errors = re.findall(f"{re.escape(stderr_from)}.*", outcome.stderr)
    else:
        errors = outcome.stderr.splitlines() if outcome.status != 0 else []
    return [*lines, *(f"stderr: {line}" for line in errors), f"exit status {outcome.status}"]
