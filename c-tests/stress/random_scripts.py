#!/usr/bin/env python3
"""Plays random scripts: against the socket model, and given a tree, on both cores."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from common import STRESS_DIR, positive, seeded_parser

# isort: split
from harness.compiler import Compiler
from harness.cores import Core
from harness.releases import GENERATIONS, our_features, tree_features
from harness.scenarios import Scenario
from run import link_dialects, tree_suite
from scripts.commands import CommandScript
from scripts.sockets import socket_script

import testkit

Case = tuple[str, Callable[[], None]]

# One generation for each set of close rules.
MODELLED = {"v1.8": "half-close", "v1.4": "full close"}
SOCKET_WORKERS = ["1", "2", "8"]
# A script takes a fraction of a second.
DEFAULT_SCRIPTS = 20


def scenario_for(player: str, steps: list[str], threads: str, file: Path) -> Scenario:
    file.write_text("".join(f"{step}\n" for step in steps))
    source = STRESS_DIR / "players" / f"{player}_player.c"
    return Scenario(source, threads=[threads], settings={"steps": str(file)})


def workers_for(seed: int) -> str:
    return SOCKET_WORKERS[seed % len(SOCKET_WORKERS)]


def check_against_model(core: Core, seed: int, scratch: Path) -> None:
    script = socket_script(seed, core.features)
    threads = workers_for(seed)
    scenario = scenario_for("socket", script.steps, threads, scratch / f"{core.label}-{seed}")
    testkit.expect_same_lines([*script.expected, "exit status 0"], core.trace(scenario, threads))


def model_cases(build: Path, seeds: range, scratch: Path) -> Iterator[Case]:
    compiler = Compiler([testkit.ROOT / "include"], scratch / "modules")
    for generation in (each for each in GENERATIONS if each.name in MODELLED):
        name = f"skynet-dialect-{generation.dialect}" if generation.dialect else "skynet"
        link_dialects(build, [name])
        core = Core(name, build / name, our_features(generation, build, []), compiler, [])
        for seed in seeds:
            label = f"sockets against the model, {MODELLED[generation.name]}, seed {seed}"
            yield label, partial(check_against_model, core, seed, scratch)


def skip_reordering_core() -> None:
    raise testkit.Skip("this release's C core lets a direct write overtake a queued one")


def tree_cases(tree: Path, seeds: range, scratch: Path) -> Iterator[Case]:
    compare = tree_suite(argparse.Namespace(tree=tree, record=False, wrapper=[]), scratch).check
    features = tree_features(tree, [])
    for seed in seeds:
        for player, steps, threads in (
            ("command", CommandScript(seed, features).steps, "1"),
            ("socket", socket_script(seed, features).steps, workers_for(seed)),
        ):
            scenario = scenario_for(player, steps, threads, scratch / f"{player}-{seed}")
            no_oracle = player == "socket" and "ORDERED_WRITES" not in features
            check = skip_reordering_core if no_oracle else partial(compare, scenario)
            yield f"{player}s on both cores, seed {seed}", check


def main() -> int:
    parser = seeded_parser(__doc__, default_seed=1)
    parser.add_argument("--tree", type=Path, help="a built skynet tree to compare with")
    parser.add_argument("--scripts", type=positive, default=DEFAULT_SCRIPTS, help="of each kind")
    arguments = parser.parse_args()
    seeds = range(arguments.seed, arguments.seed + arguments.scripts)
    report = testkit.Report("random-scripts")

    def run_case(case: Case) -> None:
        with report.case(case[0]):
            case[1]()

    with testkit.scratch_dir("random-scripts") as scratch:
        cases = list(model_cases(arguments.build.resolve(), seeds, scratch))
        if arguments.tree:
            with report.case("swapping a copy of the tree"):
                cases += tree_cases(arguments.tree, seeds, scratch)
        else:
            report.skipped("commands and sockets on both cores", "needs a tree (SKYNET=dir)")
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(run_case, cases))
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
