#!/usr/bin/env python3
"""Checks that our core has none of the faults known in skynet's C core (see README.md)."""

from __future__ import annotations

import argparse
import shlex
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE.parent), str(HERE.parents[1] / "tools")]

import ending_cases
import process_cases
from c_cases import find_c_cases
from harness.compiler import Compiler
from harness.releases import GENERATIONS, our_features
from rig import Case, Rig

import testkit

# The slow cases mostly wait. More would starve those that must flush within a second.
JOBS = 6


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only cases whose names contain one")
    parser.add_argument(
        "--build", type=Path, required=True, help="our executable's folder, such as build/system"
    )
    parser.add_argument(
        "--wrapper", type=shlex.split, default=[], help="a command to run the executable under"
    )
    return parser.parse_args()


def chosen_cases(filters: list[str]) -> list[Case]:
    cases = [*ending_cases.cases(), *find_c_cases(), *process_cases.cases()]
    for part in filters:
        if not any(part in case.name for case in cases):
            raise SystemExit(f"no case has '{part}' in its name")
    return [case for case in cases if not filters or any(part in case.name for part in filters)]


def main() -> int:
    arguments = parse_arguments()
    cases = chosen_cases(arguments.names)
    executable = arguments.build.resolve() / "skynet"
    if not executable.is_file():
        raise SystemExit(f"{executable} is missing; run make")
    # A shell ignores SIGINT for a background job, and the nodes would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    default_generation = next(each for each in GENERATIONS if each.dialect == 0)
    features = our_features(default_generation, executable.parent)
    report = testkit.Report("faults")

    with testkit.scratch_dir("faults") as scratch, ThreadPoolExecutor(JOBS) as pool:
        compiler = Compiler([testkit.ROOT / "include"], scratch / "modules")

        def run_case(case: Case) -> None:
            with report.case(case.name), testkit.scratch_dir("fault") as folder:
                case.run(Rig(executable, arguments.wrapper, features, compiler, folder))

        list(pool.map(run_case, cases))
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
