#!/usr/bin/env python3
"""Runs a built skynet tree's Lua layer on the C core and on ours, and compares the two."""

from __future__ import annotations

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools"))

import console_cases
import example_cases
import mixed_cases
import scenario_cases
import tree_cases
from cores import Cores, prepare_cores

from testkit import Report, TreeError, scratch_dir

# The slowest groups come first, so that the run does not end on one long case.
CASES = {
    **tree_cases.CASES,
    **mixed_cases.CASES,
    **example_cases.CASES,
    **console_cases.CASES,
    **scenario_cases.CASES,
}
# Most cases sleep on timers. Measured on two cores: more jobs than this gain nothing.
DEFAULT_JOBS = 8


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tree", type=Path, help="a built skynet tree; it is only read")
    parser.add_argument("--jobs", type=int, default=DEFAULT_JOBS, help="cases to run at once")
    parser.add_argument(
        "--control",
        action="store_true",
        help="compare the C core with itself, to tell an unstable case from a real difference",
    )
    parser.add_argument("filter", nargs="?", default="", help="run the cases with this in the name")
    return parser.parse_args()


def run_cases(names: list[str], cores: Cores, jobs: int, report: Report) -> None:
    def run(name: str) -> None:
        with report.case(name):
            CASES[name](cores)

    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(run, names))


def main() -> int:
    arguments = parse_arguments()
    names = [name for name in CASES if arguments.filter in name]
    if not names:
        sys.exit(f"no case has {arguments.filter!r} in its name")
    report = Report("lua-tests")
    if arguments.tree is None:
        report.skipped(f"{len(names)} cases", "they need a built skynet tree (--tree DIR)")
        return report.finish()
    with scratch_dir("lua-tests") as scratch:
        try:
            cores = prepare_cores(arguments.tree, scratch, control=arguments.control)
        except TreeError as error:
            report.failed("copy and swap the tree", str(error))
        else:
            run_cases(names, cores, arguments.jobs, report)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
