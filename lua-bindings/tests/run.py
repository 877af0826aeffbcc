#!/usr/bin/env python3
"""Compares a tree's Lua layer on the C core with the same on ours, and with our built-in layer."""

from __future__ import annotations

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools"))

import built_in_cases
import console_cases
import example_cases
import mixed_cases
import operations_cases
import scenario_cases
import tree_cases
from cores import Case, Cores, prepare_cores, with_built_in

from testkit import Report, TreeError, scratch_dir

# The slowest groups come first, so that the run does not end on one long case.
TREE_CASES = {
    **tree_cases.CASES,
    **mixed_cases.CASES,
    **example_cases.CASES,
    **console_cases.CASES,
    **scenario_cases.CASES,
    **operations_cases.CASES,
}
# Each group of cases, under the options that it needs.
GROUPS = {
    ("tree",): TREE_CASES,
    ("build",): {**scenario_cases.BUILT_IN_CASES, **built_in_cases.CASES},
    ("tree", "build"): tree_cases.BUILT_IN_CASES,
}
# Most cases sleep on timers. Measured on two cores: more jobs than this gain nothing.
DEFAULT_JOBS = 8


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tree", type=Path, help="a built skynet tree; it is only read")
    parser.add_argument("--build", type=Path, help="the folder of our skynet: build/ALLOC")
    parser.add_argument("--record", action="store_true", help="write expected/ from the C core")
    parser.add_argument("--jobs", type=int, default=DEFAULT_JOBS, help="cases to run at once")
    parser.add_argument(
        "--control",
        action="store_true",
        help="compare the C core with itself, to tell an unstable case from a real difference",
    )
    parser.add_argument("filter", nargs="?", default="", help="run the cases with this in the name")
    return parser.parse_args()


def select_cases(arguments: argparse.Namespace, report: Report) -> dict[str, Case]:
    groups = {("tree",): scenario_cases.RECORDINGS} if arguments.record else GROUPS
    if not any(arguments.filter in name for cases in groups.values() for name in cases):
        sys.exit(f"no case has {arguments.filter!r} in its name")
    selected = {}
    for needs, cases in groups.items():
        matching = {name: case for name, case in cases.items() if arguments.filter in name}
        missing = [f"--{option}" for option in needs if getattr(arguments, option) is None]
        if not missing:
            selected.update(matching)
        elif matching:
            report.skipped(f"{len(matching)} cases", f"they need {' and '.join(missing)}")
    return selected


def run_cases(cases: dict[str, Case], cores: Cores, jobs: int, report: Report) -> None:
    def run(name: str) -> None:
        with report.case(name):
            cases[name](cores)

    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(run, cases))


def main() -> int:
    arguments = parse_arguments()
    report = Report("lua-tests")
    cases = select_cases(arguments, report)
    cores = Cores()
    with scratch_dir("lua-tests") as scratch:
        try:
            if arguments.tree:
                control = arguments.control or arguments.record
                cores = prepare_cores(arguments.tree, scratch, control=control)
        except TreeError as error:
            report.failed("copy and swap the tree", str(error))
        else:
            if arguments.build:
                cores = with_built_in(cores, arguments.build)
            run_cases(cases, cores, arguments.jobs, report)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
