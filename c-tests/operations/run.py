#!/usr/bin/env python3
"""Checks what docs/operations.md promises, as an operator would see it. It needs no tree."""

from __future__ import annotations

import argparse
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

C_TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(C_TESTS), str(C_TESTS / "faults"), str(C_TESTS.parent / "tools")]

import crash_cases
import metrics_cases
import stall_cases
import stop_cases
import timer_cases
import top_cases
import trace_cases
from harness.compiler import Compiler
from rig import Rig
from stage import Stage

import testkit

# The slowest come first.
MODULES = (stall_cases, trace_cases, metrics_cases, stop_cases, top_cases, timer_cases, crash_cases)
CASES = {
    f"{module.__name__.removesuffix('_cases')}/{name.removeprefix('test_')}": case
    for module in MODULES
    for name, case in vars(module).items()
    if name.startswith("test_")
}
# Most cases wait for the node's own deadlines.
JOBS = 4


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="such as build/jemalloc")
    parser.add_argument("filter", nargs="?", default="", help="run the cases with this in the name")
    arguments = parser.parse_args()
    executable = arguments.build.resolve() / "skynet"
    names = [name for name in CASES if arguments.filter in name]
    if not names:
        parser.error(f"no case has {arguments.filter!r} in its name")
    # The nodes must not inherit a background job's ignored SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    report = testkit.Report("operations")

    with testkit.scratch_dir("operations") as scratch:
        compiler = Compiler([testkit.ROOT / "include"], scratch / "modules")

        def run(name: str) -> None:
            folder = scratch / name
            folder.mkdir(parents=True)
            rig = Rig(executable, [], frozenset(), compiler, folder)
            with report.case(name), Stage(rig) as stage:
                CASES[name](stage)

        with ThreadPoolExecutor(JOBS) as pool:
            list(pool.map(run, names))
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
