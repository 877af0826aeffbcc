"""The speed that the project promises, and whether a run shows it."""

import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .figures import Figure
from .model import Metric, Row
from .units import quantity, times


@dataclass(frozen=True)
class Verdict:
    work: str
    goal: str
    # None when the run has no figure for the target.
    met: bool | None
    measured: str
    # Of the figures that the target covers, how many the run has.
    found: int
    covered: int


@dataclass(frozen=True)
class Ratio:
    """`statistic` of the ratios against `reference` must reach `least`. The mean is geometric."""

    work: str
    rows: str
    statistic: Literal["mean", "worst"]
    least: float
    reference: str
    subject: str | None = None
    # A pattern for the suffixes of the rows' metrics.
    metrics: str = ".*"

    def judge(self, figures: Sequence[Figure], all_rows: Sequence[Row]) -> Verdict:
        ratios = {
            figure.name: ratio
            for figure in figures
            if self._covers(figure.row, figure.metric)
            and (ratio := figure.ratio(self.reference, self.subject))
        }
        covered = sum(self._covers(row, metric) for row in all_rows for metric in row.metrics)
        goal = f"{self.statistic} {self.least:g}x {self.reference}"
        if not ratios:
            return Verdict(self.work, goal, None, "", 0, covered)
        if self.statistic == "mean":
            value = statistics.geometric_mean(ratios.values())
            measured = times(value)
        else:
            value, name = min((ratio, name) for name, ratio in ratios.items())
            under = sum(ratio < self.least for ratio in ratios.values())
            measured = f"{times(value)} {name}" + (f" and {under - 1} more" if under > 1 else "")
        return Verdict(self.work, goal, value >= self.least, measured, len(ratios), covered)

    def _covers(self, row: Row, metric: Metric) -> bool:
        named = re.fullmatch(self.rows, row.name) and re.fullmatch(self.metrics, metric.suffix)
        return bool(named) and self.reference in row.cores


@dataclass(frozen=True)
class Bound:
    """Our own median on one row must be no worse than `value`."""

    work: str
    rows: str
    value: float

    def judge(self, figures: Sequence[Figure], all_rows: Sequence[Row]) -> Verdict:
        (metric,) = next(row.metrics for row in all_rows if row.name == self.rows)
        side = "at least" if metric.higher_is_better else "at most"
        goal = f"{side} {quantity(self.value, metric.unit)}"
        for figure in figures:
            if figure.row.name == self.rows and "ours" in figure.samples:
                median = figure.samples["ours"].median
                met = median >= self.value if metric.higher_is_better else median <= self.value
                return Verdict(self.work, goal, met, quantity(median, metric.unit), 1, 1)
        return Verdict(self.work, goal, None, "", 0, 1)


_SERVER_METRICS = {
    "processor time": ".* cpu",
    "capacity": "flat rate",
    "latency when paced": "paced p(50|99)",
    "latency flat out": "flat p(50|99)",
    "memory": ".* memory",
}
_BASIC_SHAPES = r"c/(?!payload).*"
_BUILT_IN_MESSAGING = r"built-in/(pair|hub|rooms).*"

_NAMED_TARGETS: list[Ratio | Bound] = [
    *(
        Ratio(f"Whole servers, {work}", "server/.*", "worst", 1, "default", metrics=metrics)
        for work, metrics in _SERVER_METRICS.items()
    ),
    Ratio("C messaging", "c/.*", "mean", 3, "best"),
    Ratio("C messaging", "c/.*", "worst", 2, "best"),
    Ratio("C messaging", "c/.*", "mean", 2, "tokio"),
    Ratio("C messaging, shared library", "c/.*", "mean", 3, "best", subject="shared"),
    Ratio("C messaging, shared library", "c/.*", "worst", 2, "best", subject="shared"),
    Ratio("C pairs, rings and fans", _BASIC_SHAPES, "mean", 10, "default"),
    Ratio("C pairs, rings and fans", _BASIC_SHAPES, "worst", 6, "default"),
    Ratio("Stock Lua messaging", "lua/.*", "mean", 2, "default"),
    Ratio("Stock Lua messaging", "lua/.*", "worst", 1.5, "default"),
    Ratio("Stock Lua messaging", "lua/.*", "mean", 1.2, "best"),
    Ratio("Built-in Lua calls and broadcasts", _BUILT_IN_MESSAGING, "mean", 4, "default"),
    Ratio("Built-in Lua calls and broadcasts", _BUILT_IN_MESSAGING, "worst", 3, "default"),
    Ratio("Built-in Lua launches", "built-in/launch", "worst", 2.5, "default"),
    Ratio("Memory of an idle built-in Lua service", "built-in/idle-service", "worst", 1, "default"),
    Ratio("Built-in Lua echo, 200 connections", "built-in/echo-200", "worst", 1.5, "default"),
    Ratio("Launch and exit", "core/launch", "worst", 2, "best"),
    Ratio("Timers for each processor second", "core/timers", "worst", 3, "best"),
    Ratio("Memory of an idle C service", "core/idle-service", "worst", 4, "default"),
    Bound("A million services run", "core/million-services", 1_000_000),
    Ratio("An idle service hears a busy sender", "latency/busy-sender", "worst", 10, "default"),
    Ratio("An idle service hears a busy sender", "latency/busy-sender", "worst", 10, "best"),
    Bound("Lateness of a 16 ms timer", "latency/timer-16ms", 0.001),
    Ratio("TCP echo, one connection", "net/echo-(c|lua)-1", "worst", 2, "default"),
    Ratio("TCP echo, 200 connections", "net/echo-(c|lua)-200", "worst", 1.5, "default"),
    Ratio("TCP echo from C, 200 connections", "net/echo-c-200", "worst", 0.85, "limit"),
    Ratio("thread = 64", "threads/.*", "worst", 0.8, "ours-2"),
]

_ELSE = "(?!(" + "|".join(target.rows for target in _NAMED_TARGETS) + "|light/.*)$).*"

TARGETS: list[Ratio | Bound] = [
    *_NAMED_TARGETS,
    # Most of two cores; sharing one worker would give at most 1.
    Bound("Two heavy services use two cores", "core/heavy-pair", 1.6),
    Bound("An idle node", "light/idle-lua", 0.3),
    Ratio("Processor time at light load", "light/.*", "worst", 1, "default"),
    Ratio("Processor time at light load", "light/.*", "worst", 1, "best"),
    Ratio("Everything else", _ELSE, "worst", 1, "default"),
    Ratio("Everything else", _ELSE, "worst", 1, "best"),
]
