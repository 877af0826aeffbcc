#!/usr/bin/env python3
"""Runs the C scenarios on our core and checks their traces against the C core's."""

from __future__ import annotations

import argparse
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tools"))

from harness.compiler import Compiler
from harness.cores import Core
from harness.expected import expected_trace, record_trace
from harness.releases import GENERATIONS, Generation, generation_with, our_features, tree_features
from harness.scenarios import Scenario, find_scenarios

import testkit

# A node mostly waits, so more of them than processors run at once.
DEFAULT_JOBS = 4 + 2 * (os.cpu_count() or 1)


class Suite(NamedTuple):
    """One way to check a scenario; `check` raises if it fails or is skipped."""

    label: str
    check: Callable[[Scenario], None]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only scenarios whose names contain one")
    parser.add_argument("--build", type=Path, help="our executables' folder, such as build/system")
    parser.add_argument("--tree", type=Path, help="a built skynet tree to compare with")
    parser.add_argument("--record", action="store_true", help="store the traces of TREE's C core")
    parser.add_argument("--no-replay", action="store_true", help="leave out the other dialects")
    parser.add_argument(
        "--wrapper", type=shlex.split, default=[], help="a command to run our executables under"
    )
    parser.add_argument("--jobs", type=int, default=DEFAULT_JOBS, help="nodes to run at once")
    arguments = parser.parse_args()
    if arguments.record and (arguments.build or not arguments.tree):
        parser.error("--record takes --tree and no --build")
    if not arguments.build and not arguments.tree:
        arguments.build = testkit.ROOT / "build" / "jemalloc"
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    return arguments


def trace_on(core: Core, scenario: Scenario) -> list[str]:
    """The scenario's trace, which must not depend on the number of workers."""
    first, *others = scenario.threads
    trace = core.trace(scenario, first)
    for threads in others:
        try:
            testkit.expect_same_lines(trace, core.trace(scenario, threads))
        except AssertionError as error:
            raise AssertionError(
                f"{core.label}, thread = {first} then {threads}:\n{error}"
            ) from None
    return trace


def replay(core: Core, generation: Generation, scenario: Scenario) -> None:
    trace = trace_on(core, scenario)
    testkit.expect_same_lines(expected_trace(scenario, generation), trace)


def compare(c_core: Core, swapped: Core, scenario: Scenario) -> None:
    testkit.expect_same_lines(trace_on(c_core, scenario), trace_on(swapped, scenario))


def record(c_core: Core, generation: Generation, scenario: Scenario) -> None:
    record_trace(scenario, generation, trace_on(c_core, scenario))


def skip(reason: str, _scenario: Scenario) -> None:
    raise testkit.Skip(reason)


def link_dialects(build: Path, names: list[str]) -> None:
    """Only in the Makefile's default folders, since we cannot know how another one was built."""
    if names and build.parent == testkit.ROOT / "build":
        targets = [f"build/{build.name}/{name}" for name in names]
        if subprocess.run(["make", "-s", "-C", testkit.ROOT, *targets], check=False).returncode:
            raise SystemExit(f"cannot build {' '.join(targets)}")


def replay_suites(arguments: argparse.Namespace, scratch: Path) -> Iterator[Suite]:
    """Both libraries in the default dialect, and the static one in each other generation's."""
    build = arguments.build.resolve()
    default = next(generation for generation in GENERATIONS if generation.dialect == 0)
    libraries = {"skynet": default, "skynet-shared": default}
    others = [] if arguments.no_replay else [each for each in GENERATIONS if each != default]
    dialects = {f"skynet-dialect-{generation.dialect}": generation for generation in others}
    for name in libraries:
        if not (build / name).is_file():
            raise SystemExit(f"{build / name} is missing; run make")
    link_dialects(build, list(dialects))

    compiler = Compiler([testkit.ROOT / "include"], scratch / "modules")
    for name, generation in {**libraries, **dialects}.items():
        label = f"{name}, {generation.name}"
        if (build / name).is_file():
            features = our_features(generation, build, arguments.wrapper)
            core = Core(name, build / name, features, compiler, arguments.wrapper)
            yield Suite(label, partial(replay, core, generation))
        else:
            yield Suite(label, partial(skip, f"{name} is not built"))


def tree_suite(arguments: argparse.Namespace, scratch: Path) -> Suite:
    tree = testkit.copy_tree(arguments.tree, scratch / "c-core")
    testkit.swap(tree, "--undo")  # in case the owner has swapped the original
    features = tree_features(tree, arguments.wrapper)
    lua_headers = tree / os.environ.get("LUA_INC", "3rd/lua")
    compiler = Compiler([tree / "skynet-src", lua_headers], scratch / "tree-modules")
    logger = tree / os.environ.get("CSERVICE_PATH", "cservice") / "logger.so"
    c_core = Core("the C core", tree / "skynet", features, compiler, [], logger)
    if arguments.record:
        generation = generation_with(features)
        if generation is None:
            raise SystemExit(f"{arguments.tree} lies between generations; record from a release")
        return Suite(f"recorded for {generation.name}", partial(record, c_core, generation))
    executable = testkit.swapped_copy(tree, scratch / "swapped") / "skynet"
    swapped = Core("the swapped tree", executable, features, compiler, arguments.wrapper, logger)
    return Suite("C core against swapped tree", partial(compare, c_core, swapped))


def run_suites(suites: list[Suite], scenarios: list[Scenario], jobs: int) -> int:
    report = testkit.Report("c-tests")

    def run_case(scenario: Scenario, suite: Suite) -> None:
        with report.case(f"{scenario.name} ({suite.label})"):
            suite.check(scenario)

    cases = [(scenario, suite) for suite in suites for scenario in scenarios]
    cases.sort(key=lambda case: "slow" not in case[0].flags)
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(lambda case: run_case(*case), cases))
    return report.finish()


def main() -> int:
    arguments = parse_arguments()
    scenarios = find_scenarios(arguments.names)
    with testkit.scratch_dir("c-tests") as scratch:
        suites = list(replay_suites(arguments, scratch)) if arguments.build else []
        if arguments.tree:
            try:
                suites.append(tree_suite(arguments, scratch))
            except testkit.TreeError as error:
                raise SystemExit(str(error)) from None
        return run_suites(suites, scenarios, arguments.jobs)


if __name__ == "__main__":
    sys.exit(main())
