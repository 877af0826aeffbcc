"""Runs the same services on our core, on a tree's C core and on tokio, and judges the targets.

The exit status says whether every workload verified its work, not whether the targets are met.
"""

import argparse
import platform
import re
import resource
import sys
import tempfile
import textwrap
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from testkit import ROOT
from testkit.cores import Missing
from testkit.process import ProcessError

from . import chart, server_trial, tables
from .figures import Contest, Figure
from .model import Row, ServerRow
from .stage import Stage
from .targets import TARGETS
from .variants import CORES, PROCESSORS, VARIANTS, Variant
from .workloads import ROWS

# These keep the whole run, with a tree, to about twenty minutes on two cores.
DEFAULT_ROUNDS, DEFAULT_SECONDS = 3, 0.3
SMOKE_ROUNDS, SMOKE_SECONDS = 1, 0.03
# Open files that a node or a client needs besides its connections.
SPARE_FILES = 100


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benches", description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=ROOT / "build/jemalloc", help="what make built: build/ALLOC")
    add("--tree", type=Path, metavar="DIR", help="a built skynet tree; it is only read")
    add("--only", default="", metavar="PATTERN", help="rows whose names contain this regex")
    add("--cores", default=",".join(CORES), help="any of %(default)s")
    add("--rounds", type=int, metavar="N", help=f"default: {DEFAULT_ROUNDS}")
    add("--seconds", type=float, metavar="S", help=f"of each window; default: {DEFAULT_SECONDS}")
    add("--smoke", action="store_true", help="only check that every row runs and verifies")
    add("--list", action="store_true", help="print the rows and run nothing")
    add("--keep", action="store_true", help="keep the configs and programs; print each command")
    add("--chart", type=Path, metavar="FILE.svg", help="draw the ratios")
    add("--markdown", type=Path, metavar="FILE", help="also write the report here")
    options = parser.parse_args()

    if options.rounds is None:
        options.rounds = SMOKE_ROUNDS if options.smoke else DEFAULT_ROUNDS
    if options.seconds is None:
        options.seconds = SMOKE_SECONDS if options.smoke else DEFAULT_SECONDS
    if options.rounds < 1 or not options.seconds > 0:
        parser.error("--rounds and --seconds must be above zero")
    options.cores = options.cores.split(",")
    if unknown := [core for core in options.cores if core not in CORES]:
        parser.error(f"no core is named {unknown[0]!r}; choose from {', '.join(CORES)}")
    if options.tree and options.build.resolve().parent != (ROOT / "build").resolve():
        parser.error(f"with --tree, --build must be a folder of {ROOT}/build: the swap uses it")
    try:
        options.rows = [row for row in ROWS if re.search(options.only, row.name)]
    except re.error as error:
        parser.error(f"--only is not a regular expression: {error}")
    if not options.rows:
        parser.error(f"no row matches {options.only!r}; --list prints them")
    for output in filter(None, [options.chart, options.markdown]):
        if options.smoke or not output.parent.is_dir():
            cause = "--smoke measures nothing" if options.smoke else "its folder does not exist"
            parser.error(f"cannot write {output}: {cause}")
    return options


def raise_file_limit() -> int:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    return hard


def needs_tree(row: Row, variant: Variant) -> bool:
    if row.node.language == "lua":
        return variant.engine != "built-in"
    return variant.engine == "c-core"


def runnable_variants(row: Row, options: argparse.Namespace, file_limit: int) -> list[Variant]:
    """Raises Missing if there are none."""
    variants = [each for each in VARIANTS if each.core in row.cores and each.core in options.cores]
    if not variants:
        raise Missing("it runs on none of the chosen cores")
    if options.tree is None:
        variants = [each for each in variants if not needs_tree(row, each)]
        if not variants:
            raise Missing("it needs --tree")
    elif isinstance(row, ServerRow):
        server_trial.require(row, options.tree)
    files = int(row.client.settings.get("connections", 0)) + SPARE_FILES if row.client else 0
    if files > file_limit:
        raise Missing(f"it needs {files} open files, and the hard limit is {file_limit}")
    return variants


def print_commands(contest: Contest) -> None:
    for name, trial in contest.last_trials.items():
        first, *others = trial.commands()
        print(f"      {name}: {first}")
        for command in others:
            print(f"      {name}, once that is ready: {command}")


def run_rows(stage: Stage, options: argparse.Namespace, results: Counter[str]) -> list[Figure]:
    file_limit = raise_file_limit()
    figures = []
    for row in options.rows:
        try:
            contest = Contest(row, runnable_variants(row, options, file_limit))
        except Missing as reason:
            print(f"skip  {row.name}: {reason}", flush=True)
            results["skipped"] += 1
            continue
        contest.run(stage, options.rounds, options.seconds)
        figures += contest.figures()
        print("FAIL " if contest.failures else "ok   ", row.name, flush=True)
        results["failed" if contest.failures else "passed"] += 1
        for failure in contest.failures:
            print(textwrap.indent(failure, "      "))
        if options.keep:
            print_commands(contest)
    return figures


def describe_conditions(options: argparse.Namespace) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return (
        f"{PROCESSORS} processors ({model[1] if model else platform.machine()}), "
        f"allocator {options.build.name}, {options.rounds} × {options.seconds:g} s for each figure."
    )


def publish(figures: Sequence[Figure], options: argparse.Namespace) -> None:
    verdicts = [target.judge(figures, ROWS) for target in TARGETS]
    if options.only:
        verdicts = [verdict for verdict in verdicts if verdict.found]
    text = tables.render(describe_conditions(options), figures, verdicts)
    print(f"\n{text}")
    if options.markdown:
        options.markdown.write_text(text, encoding="utf-8")
    if options.chart:
        picture = chart.draw(figures)
        if picture is None:
            sys.exit("benches: no chart, because no row ran on both our core and a rival")
        options.chart.write_text(picture, encoding="utf-8")


def main() -> int:
    options = parse_options()
    if options.list:
        for row in options.rows:
            programs = filter(None, [row.node, row.client])
            print(f"{row.name:26}", " <- ".join(map(str, programs)))
        return 0
    results = Counter(passed=0, failed=0, skipped=0)
    kept = nullcontext(tempfile.mkdtemp(prefix="benches-")) if options.keep else None
    with kept or tempfile.TemporaryDirectory(prefix="benches-") as scratch:
        stage = Stage(Path(scratch).resolve(), options.build.resolve(), options.tree)
        try:
            figures = run_rows(stage, options, results)
        except (ProcessError, OSError) as error:
            sys.exit(f"benches: {error}")
    if options.keep:
        print(f"Kept {scratch}; remove it when you are done.")
    if not options.smoke:
        publish(figures, options)
    print("benches:", ", ".join(f"{count} {result}" for result, count in results.items()))
    return 1 if results["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
