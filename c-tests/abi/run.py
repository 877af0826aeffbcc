#!/usr/bin/env python3
"""Checks the examples, the exported symbols and the headers. $CC and $CXX name the compilers."""

from __future__ import annotations

import argparse
import os
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

_C_TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(_C_TESTS), str(_C_TESTS.parent / "tools")]

import example_cases
import export_cases
import header_cases
import tree_cases
from toolchain import Build, Case

import testkit


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only cases whose names contain one")
    parser.add_argument("--build", type=Path, required=True, help="such as build/jemalloc")
    parser.add_argument("--tree", type=Path, help="a built skynet tree to compare with")
    parser.add_argument(
        "--wrapper", type=shlex.split, default=[], help="a command to run our executables under"
    )
    arguments = parser.parse_args()
    for name in ("libskynet.a", "libskynet.so", "skynet", "skynet-shared"):
        if not (arguments.build / name).is_file():
            parser.error(f"{arguments.build / name} is missing; run make")
    return arguments


def on_its_c_core(tree: Path, scratch: Path) -> Path:
    """A copy, in case the owner has swapped the original."""
    try:
        copy = testkit.copy_tree(tree, scratch / "tree")
        testkit.swap(copy, "--undo")
    except testkit.TreeError as error:
        raise SystemExit(str(error)) from None
    return copy


def main() -> int:
    arguments = parse_arguments()
    build = Build(arguments.build.resolve(), arguments.wrapper)
    report = testkit.Report("c-tests/abi")

    def run_case(case: Case) -> None:
        name, check = case
        if not arguments.names or any(part in name for part in arguments.names):
            with report.case(name), testkit.scratch_dir("abi-case") as folder:
                check(folder)

    cases = [*example_cases.cases(build), *export_cases.cases(build), *header_cases.cases(build)]
    with testkit.scratch_dir("abi") as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        if arguments.tree:
            cases += tree_cases.cases(build, on_its_c_core(arguments.tree, scratch))
        list(pool.map(run_case, cases))
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
