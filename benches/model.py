"""What a benchmark row is made of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Literal

Settings = Mapping[str, int | str]
# The KEY=VALUE pairs of one run's `result` line.
Readings = Mapping[str, float]


@dataclass(frozen=True)
class Program:
    """A workload of c/, a script of lua/ or a program of rivals/, with its settings."""

    language: Literal["c", "lua", "rust"]
    name: str
    settings: Settings = field(default_factory=dict)
    stock_logger: bool = False

    def __str__(self) -> str:
        settings = (f"{key}={value}" for key, value in self.settings.items())
        return " ".join([f"{self.language}:{self.name}", *settings])


@dataclass(frozen=True)
class Metric:
    unit: str
    value: Callable[[Readings], float]
    higher_is_better: bool = True
    # Tells apart the figures of a row that has several.
    suffix: str = ""


RATE = Metric("/s", lambda readings: readings["rate"])


def percentiles(prefix: str = "") -> tuple[Metric, ...]:
    return tuple(
        Metric("s", itemgetter(prefix + key), higher_is_better=False, suffix=key)
        for key in ("p50", "p99")
    )


@dataclass(frozen=True)
class Row:
    """One workload. Its group is the part of its name before the slash."""

    name: str
    node: Program
    # If there is a client, the node is its server and the client reports.
    client: Program | None = None
    metrics: tuple[Metric, ...] = (RATE,)
    # The first is compared with each of the others.
    cores: tuple[str, ...] = ("ours", "default", "best")
    # What the core named "limit" runs in the node's place.
    limit: Program | None = None
    # A multiple of --seconds, for work that yields few samples or has long cycles.
    length: int = 1

    @property
    def group(self) -> str:
        return self.name.partition("/")[0]

    def figure_name(self, metric: Metric) -> str:
        return f"{self.name} {metric.suffix}".strip()


@dataclass(frozen=True, kw_only=True)
class ServerRow(Row):
    """A whole game server. Its client plays it both paced and flat out."""

    client: Program = field()
    # A second node on the same core, which the first reaches over cluster.
    peer: Program | None = None
    redis: bool = False
