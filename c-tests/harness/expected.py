"""The traces recorded on the C core: expected/<generation>/<scenario>.txt.

A generation has a file only where it differs from the next newer one.
"""

from __future__ import annotations

from pathlib import Path

from .releases import GENERATIONS, Generation
from .scenarios import HARNESS_DIR, Scenario


def _path(scenario: Scenario, generation: Generation) -> Path:
    return HARNESS_DIR / "expected" / generation.name / f"{scenario.name}.txt"


def expected_trace(scenario: Scenario, generation: Generation) -> list[str]:
    """The nearest newer generation's trace, or an older one's if the feature was dropped."""
    at = GENERATIONS.index(generation)
    for candidate in (*GENERATIONS[at::-1], *GENERATIONS[at + 1 :]):
        if _path(scenario, candidate).exists():
            return _path(scenario, candidate).read_text().splitlines()
    raise AssertionError("no trace is recorded; run c-tests/run.py --record --tree DIR")


def record_trace(scenario: Scenario, generation: Generation, trace: list[str]) -> None:
    """Older generations that have no file of their own follow, so record the newest first."""
    newer = GENERATIONS[: GENERATIONS.index(generation)]
    path = _path(scenario, generation)
    inherits = any(_path(scenario, each).exists() for each in newer)
    if inherits and trace == expected_trace(scenario, newer[-1]):
        path.unlink(missing_ok=True)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in trace))
