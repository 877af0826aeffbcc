"""Runs a node, or any other program, under a deadline and collects what it prints."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

# Only a hang should ever reach this, even on a loaded machine.
DEFAULT_TIMEOUT = 60.0
# How much output an error message quotes.
_QUOTED_LINES = 40


class NodeError(Exception):
    """A node ran out of time, or ended before it printed what was awaited."""


@dataclass(frozen=True)
class Outcome:
    """How a node ended. A negative status is the signal that ended it."""

    status: int
    stdout: str
    stderr: str


class Node:
    """A running process. Use it in a `with` block, which kills it and its children at the end.

    Its stdin is a pipe that stays open, as skynet's console needs. `env` adds to our environment.
    Bytes that are not UTF-8 appear in the output as \\xNN.
    """

    def __init__(
        self,
        command: Sequence[str | Path],
        cwd: Path,
        *,
        env: Mapping[str, str] | None = None,
        merge_stderr: bool = False,
    ) -> None:
        self.process = subprocess.Popen(
            command,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if merge_stderr else subprocess.PIPE,
            start_new_session=True,
        )
        self._changed = threading.Condition()
        self._stdout: list[str] = []
        self._stderr: list[str] = []
        pipes = [(self.process.stdout, self._stdout), (self.process.stderr, self._stderr)]
        self._open_pipes = sum(pipe is not None for pipe, _ in pipes)
        for pipe, lines in pipes:
            if pipe is not None:
                threading.Thread(target=self._collect, args=(pipe, lines), daemon=True).start()

    def __enter__(self) -> Node:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def stdout(self) -> str:
        """The whole lines printed so far."""
        return "".join(self._stdout)

    @property
    def stderr(self) -> str:
        return "".join(self._stderr)

    def wait_for(self, pattern: str, timeout: float = DEFAULT_TIMEOUT) -> re.Match[str]:
        """Waits until stdout matches the regular expression; ^ and $ match at each line."""
        search = re.compile(pattern, re.MULTILINE).search
        with self._changed:
            self._changed.wait_for(lambda: search(self.stdout) or not self._open_pipes, timeout)
        match = search(self.stdout)
        if match is None:
            cause = f"{timeout:g} s passed" if self._open_pipes else "the node ended"
            raise self._error(f"{cause} before it printed /{pattern}/")
        return match

    def wait_for_status(self, timeout: float = DEFAULT_TIMEOUT) -> int:
        """Waits until the process ends, though its children may go on printing."""
        try:
            return self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise self._error(f"still running after {timeout:g} s") from None

    def wait(self, timeout: float = DEFAULT_TIMEOUT) -> Outcome:
        """Waits until the node ends by itself."""
        status = self.wait_for_status(timeout)
        with self._changed:
            if not self._changed.wait_for(lambda: not self._open_pipes, timeout):
                raise self._error("the node ended, but a child of it holds its output open")
        return Outcome(status, self.stdout, self.stderr)

    def stop(self) -> Outcome:
        """Kills the node and its children, if they still run."""
        if self.process.poll() is None or self._open_pipes:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        if self.process.stdin is not None:
            with suppress(BrokenPipeError):
                self.process.stdin.close()
        return self.wait()

    def _collect(self, pipe: IO[bytes], lines: list[str]) -> None:
        with pipe:
            for line in pipe:
                with self._changed:
                    lines.append(line.decode(errors="backslashreplace"))
                    self._changed.notify_all()
        with self._changed:
            self._open_pipes -= 1
            self._changed.notify_all()

    def _error(self, problem: str) -> NodeError:
        tail = "".join(self._stdout[-_QUOTED_LINES:] + self._stderr[-_QUOTED_LINES:])
        return NodeError(f"{problem}; its last output:\n{tail}")


def run_node(
    command: Sequence[str | Path],
    cwd: Path,
    *,
    timeout: float = DEFAULT_TIMEOUT,
    env: Mapping[str, str] | None = None,
    merge_stderr: bool = False,
) -> Outcome:
    """Runs a node that ends by itself; raises NodeError if it outlasts `timeout` seconds."""
    with Node(command, cwd, env=env, merge_stderr=merge_stderr) as node:
        return node.wait(timeout)
