"""Runs generated mixed loads on our core and on a tree's C core, and reports where ours is worse.

Run `make all venv tree-kit SKYNET=DIR` first. The exit status is 1 if ours is worse on a load or
fails it, and 2 if the comparison could not be made.
"""

import argparse
import random
import statistics
import sys
import tempfile
import textwrap
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from testkit import ROOT
from testkit.process import ProcessError

from . import trial
from .mixed_loads import Load, generate
from .mixed_verdict import Finding, Respect, compare, measure
from .model import Readings, Row
from .stage import Stage
from .units import quantity
from .variants import VARIANTS

# Long beside the half second that the C core takes to go round the slowest blockers.
DEFAULT_SECONDS = 1.5
DEFAULT_COUNT = 20
# A finding counts if it shows in six rounds of seven. If noise alone causes it in one round of
# five, it then counts about once in 3,000 times.
ROUNDS, ALLOWED_MISSES = 7, 1
CORES = ("ours", "default")

Rounds = dict[str, list[Readings]]


class OursFailed(Exception):
    """Our core crashed, hung or lost a message."""


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benches.mixed", description=__doc__)
    add = parser.add_argument
    add("--tree", type=Path, metavar="DIR", help="a built skynet tree; it is only read")
    add("--build", type=Path, default=ROOT / "build/jemalloc", help="what make built: build/ALLOC")
    add("--seed", type=int, metavar="N", help="of the first load; the next has N + 1")
    add("--count", type=int, default=DEFAULT_COUNT, metavar="N", help="default: %(default)s")
    add("--seconds", type=float, default=DEFAULT_SECONDS, metavar="S", help="of each window")
    add("--list", action="store_true", help="describe the loads and run nothing")
    options = parser.parse_args()
    if options.tree is None and not options.list:
        parser.error("--tree is needed to run the loads")
    if options.count < 1 or not options.seconds > 0:
        parser.error("--count and --seconds must be above zero")
    if options.seed is None:
        options.seed = random.randrange(1_000_000)
    return options


def run_once(stage: Stage, load: Load, core: str, seconds: float) -> Readings:
    variant = next(each for each in VARIANTS if each.core == core)
    attempt = trial.prepare(stage, Row(f"mixed/{load.seed}", load.program), variant, seconds)
    try:
        return attempt.run()
    except ProcessError as error:
        if core == "ours":
            raise OursFailed(error) from None
        raise ProcessError(f"the C core failed: {error}") from None


def investigate(stage: Stage, load: Load, seconds: float) -> tuple[list[Finding], Rounds]:
    """Repeats the load for as long as some finding can still count."""
    rounds: Rounds = {core: [] for core in CORES}
    seen: Counter[Finding] = Counter()
    for number in range(ROUNDS):
        for core in CORES[:: -1 if number % 2 else 1]:
            rounds[core].append(run_once(stage, load, core, seconds))
        seen.update(compare(load, *(rounds[core][-1] for core in CORES)))
        findings = [each for each, times in seen.items() if number + 1 - times <= ALLOWED_MISSES]
        if not findings:
            break
    return findings, rounds


def median_text(load: Load, finding: Finding, rounds: Sequence[Readings]) -> str:
    median = statistics.median(measure(load, finding, readings) for readings in rounds)
    if finding.respect == "backlog growth":
        return f"{median:.0%}"
    return quantity(median, "/s" if finding.respect == "throughput" else "s") if median else "0"


def print_figures(load: Load, findings: Sequence[Finding], rounds: Rounds) -> None:
    """Every tier is shown, since one's loss may be another's gain."""
    lines = [["ours | C core", *get_args(Respect)]]
    for tier in load.tiers:
        lines.append([tier.name])
        for finding in (Finding(tier, respect) for respect in get_args(Respect)):
            cell = " | ".join(median_text(load, finding, rounds[core]) for core in CORES)
            lines[-1].append(cell + (" WORSE" if finding in findings else ""))
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("   ", "   ".join(map(str.ljust, line, widths)).rstrip())


def is_worse(stage: Stage, load: Load, seconds: float) -> bool:
    print(load, flush=True)
    try:
        findings, rounds = investigate(stage, load, seconds)
    except OursFailed as error:
        print(f"  FAIL\n{textwrap.indent(str(error), '    ')}\n")
        return True
    print(f"  {'WORSE' if findings else 'ok'} after {len(rounds['ours'])} of {ROUNDS} rounds")
    print_figures(load, findings, rounds)
    print()
    return bool(findings)


def main() -> int:
    options = parse_options()
    loads = map(generate, range(options.seed, options.seed + options.count))
    if options.list:
        print(*loads, sep="\n\n")
        return 0
    with tempfile.TemporaryDirectory(prefix="mixed-") as scratch:
        stage = Stage(Path(scratch).resolve(), options.build.resolve(), options.tree)
        try:
            seeds = [load.seed for load in loads if is_worse(stage, load, options.seconds)]
        except (ProcessError, OSError) as error:
            print(f"mixed: {error}", file=sys.stderr)
            return 2
    print(f"mixed: ours is worse on {len(seeds)} of {options.count} loads")
    if seeds:
        print("Run one again with --count 1 and its --seed:", *seeds)
    return 1 if seeds else 0


if __name__ == "__main__":
    sys.exit(main())
