"""Reads the `//@` lines with which a scenario's source says how to run it (see README.md)."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .releases import ALL_FEATURES

HARNESS_DIR = Path(__file__).resolve().parents[1]

# The C core's first four workers take one message a turn, so none delivers after an EXIT.
_DEFAULT_THREADS = "4"


@dataclass
class Scenario:
    source: Path
    threads: list[str] = field(default_factory=lambda: [_DEFAULT_THREADS])
    needs: list[str] = field(default_factory=list)
    modules: list[str] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)
    flags: set[str] = field(default_factory=set)
    stderr_from: str | None = None

    @property
    def name(self) -> str:
        return self.source.stem


def _read(source: Path) -> Scenario:
    scenario = Scenario(source)
    for keyword, rest in re.findall(r"^//@ (\S+) ?(.*)$", source.read_text(), re.MULTILINE):
        if keyword == "threads":
            scenario.threads = rest.split()
        elif keyword == "needs" and ALL_FEATURES.issuperset(rest.split()):
            scenario.needs = rest.split()
        elif keyword == "modules":
            scenario.modules = rest.split()
        elif keyword == "set":
            key, _, value = rest.partition(" ")
            scenario.settings[key] = value
        elif keyword == "stderr":
            scenario.stderr_from = rest
        elif keyword in ("daemon", "slow", "stock-logger"):
            scenario.flags.add(keyword)
        else:
            raise SystemExit(f"{source}: cannot understand '//@ {keyword} {rest}'")
    return scenario


def find_scenarios(filters: Sequence[str]) -> list[Scenario]:
    """The scenarios whose names contain one of `filters`, or all if there is none."""
    sources = sorted((HARNESS_DIR / "scenarios").glob("*.c"))
    for part in filters:
        if not any(part in source.stem for source in sources):
            raise SystemExit(f"no scenario has '{part}' in its name")
    return [_read(s) for s in sources if not filters or any(part in s.stem for part in filters)]
