"""Runs a node, or any other program, under a deadline and collects what it prints."""

import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self, TypeVar, cast

import psutil

# In seconds. Only a hang should ever reach this, even on a loaded machine.
PATIENCE = 60.0
_POLL_SECONDS = 0.02
# How much of each stream an error message quotes.
_QUOTED_CHARACTERS = 4000

Command = Sequence[str | Path]
T = TypeVar("T")


class ProcessError(AssertionError):
    """A program failed, ran out of time, or did not print what was awaited."""


def _error(problem: str, *streams: str) -> ProcessError:
    tail = "".join(stream[-_QUOTED_CHARACTERS:] for stream in streams)
    return ProcessError(f"{problem}; its last output:\n{tail}")


@dataclass(frozen=True)
class Outcome:
    """How a program ended. A negative status is the signal that ended it."""

    status: int
    stdout: str
    stderr: str

    def expect(self, status: int, *, stdout: str = "", stderr: str = "") -> Self:
        """`stdout` and `stderr` are patterns to find there. No `check` of the harness may fail."""
        found = re.search(stdout, self.stdout) and re.search(stderr, self.stderr)
        if self.status != status or not found or "UNTRUE" in self.stdout:
            wanted = f"status {status}, stdout /{stdout}/, stderr /{stderr}/ and no UNTRUE claim"
            raise _error(f"expected {wanted}; got status {self.status}", self.stdout, self.stderr)
        return self


class Node:
    """A running process. Use it in a `with` block, which kills it and its children at the end.

    Its stdin is a pipe that stays open, as skynet's console needs. `env` adds to our environment.
    `stdout` and `stderr` hold the whole lines so far, with \\xNN for bytes that are not UTF-8.
    """

    def __init__(
        self,
        command: Command,
        cwd: Path,
        *,
        env: Mapping[str, str] | None = None,
        merge_stderr: bool = False,
    ) -> None:
        self.process = subprocess.Popen(
            command,
            bufsize=0,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if merge_stderr else subprocess.PIPE,
            start_new_session=True,
        )
        self.stdin = cast(IO[bytes], self.process.stdin)
        self.stdout = self.stderr = ""
        self._changed = threading.Condition()
        streams = ["stdout"] if merge_stderr else ["stdout", "stderr"]
        self._open_pipes = len(streams)
        for name in streams:
            arguments = (getattr(self.process, name), name)
            threading.Thread(target=self._collect, args=arguments, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def usage(self) -> psutil.Process:
        return psutil.Process(self.process.pid)

    def write(self, text: str) -> None:
        self.stdin.write(os.fsencode(text))

    def wait_for(self, pattern: str, timeout: float = PATIENCE) -> re.Match[str]:
        """Waits until stdout matches the regular expression; ^ and $ match at each line."""
        search = re.compile(pattern, re.MULTILINE).search
        with self._changed:
            self._changed.wait_for(lambda: search(self.stdout) or not self._open_pipes, timeout)
        match = search(self.stdout)
        if match is None:
            cause = f"{timeout:g} s passed" if self._open_pipes else "it ended"
            raise _error(f"{cause} before it printed /{pattern}/", self.stdout, self.stderr)
        return match

    def wait_for_status(self, timeout: float = PATIENCE) -> int:
        """Waits until the process ends, though its children may go on printing."""
        try:
            return self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise _error(f"still running after {timeout:g} s", self.stdout, self.stderr) from None

    def wait(self, timeout: float = PATIENCE) -> Outcome:
        """Waits until the node ends by itself."""
        with self._changed:
            if not self._changed.wait_for(lambda: not self._open_pipes, timeout):
                who = "it" if self.process.poll() is None else "a child of it"
                raise _error(f"{who} still runs after {timeout:g} s", self.stdout, self.stderr)
        return Outcome(self.wait_for_status(timeout), self.stdout, self.stderr)

    def stop(self) -> Outcome:
        """Kills the node and its children, if they still run."""
        if self.process.poll() is None or self._open_pipes:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.stdin.close()
        return self.wait()

    def _collect(self, pipe: IO[bytes], name: str) -> None:
        def add(lines: bytes) -> None:
            with self._changed:
                setattr(self, name, getattr(self, name) + lines.decode(errors="backslashreplace"))
                self._changed.notify_all()

        rest = b""
        with pipe:
            while chunk := pipe.read(1 << 20):
                lines, line_end, rest = (rest + chunk).rpartition(b"\n")
                add(lines + line_end)
        with self._changed:
            add(rest)
            self._open_pipes -= 1


def run(
    command: Command,
    cwd: Path = Path(),
    env: Mapping[str, str] | None = None,
    timeout: float = PATIENCE,
) -> Outcome:
    """Runs a program that ends by itself."""
    with Node(command, cwd, env=env) as node:
        return node.wait(timeout)


def output_of(command: Command, cwd: Path = Path(), env: Mapping[str, str] | None = None) -> str:
    """The stdout of a tool that must succeed. It gets an hour, for a build from nothing."""
    outcome = run(command, cwd, env, 3600)
    if outcome.status != 0:
        words = " ".join(map(str, command))
        raise _error(f"{words} ended with status {outcome.status}", outcome.stdout, outcome.stderr)
    return outcome.stdout


def eventually(probe: Callable[[], T], claim: str) -> T:
    """Waits for a state that no line of output announces."""
    deadline = time.monotonic() + PATIENCE
    while not (result := probe()):
        assert time.monotonic() < deadline, f"it never came true that {claim}"
        time.sleep(_POLL_SECONDS)
    return result
