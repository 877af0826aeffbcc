"""Counts passes, failures and skips, and prints the line that ends every runner."""

from __future__ import annotations

import difflib
import textwrap
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .node import NodeError
from .tree import TreeError


class Skip(Exception):
    """Raised inside `Report.case` when the case cannot run here; the message says why."""


def expect_same_lines(expected: Sequence[str], actual: Sequence[str]) -> None:
    """Raises AssertionError with a diff unless the two are equal."""
    diff = list(difflib.unified_diff(expected, actual, "expected", "actual", lineterm=""))
    if diff:
        raise AssertionError("\n".join(diff))


class Report:
    """One runner's results. Several threads may share it."""

    def __init__(self, runner: str) -> None:
        self._runner = runner
        self._counts = {"passed": 0, "failed": 0, "skipped": 0}
        self._lock = threading.Lock()

    def passed(self, case: str) -> None:
        self._add("passed", f"ok    {case}")

    def failed(self, case: str, details: str) -> None:
        self._add("failed", f"FAIL  {case}\n{textwrap.indent(details, '      ')}")

    def skipped(self, case: str, reason: str) -> None:
        self._add("skipped", f"skip  {case}: {reason}")

    @contextmanager
    def case(self, name: str) -> Iterator[None]:
        """Records the block's result: it passes unless it raises Skip or one of the failures."""
        try:
            yield
        except Skip as reason:
            self.skipped(name, str(reason))
        except (AssertionError, NodeError, TreeError, OSError) as error:
            self.failed(name, str(error) or repr(error))
        else:
            self.passed(name)

    def finish(self) -> int:
        """Prints the totals and returns the exit status. A run with no case at all is a failure."""
        totals = ", ".join(f"{count} {result}" for result, count in self._counts.items())
        print(f"{self._runner}: {totals}", flush=True)
        return 1 if self._counts["failed"] or not any(self._counts.values()) else 0

    def _add(self, result: str, text: str) -> None:
        with self._lock:
            self._counts[result] += 1
            print(text, flush=True)
