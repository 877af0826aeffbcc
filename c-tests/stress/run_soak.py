#!/usr/bin/env python3
"""Runs service churn, calls, timers and echo clients at once, and checks that nothing is lost."""

from __future__ import annotations

import argparse
import os
import random
import re
import resource
import sys
import time
from collections import Counter
from pathlib import Path

from common import STRESS_DIR, positive, seeded_parser

# isort: split
from harness.compiler import Compiler
from harness.releases import GENERATIONS, our_features
from soak.clients import PATIENCE, run_clients

import testkit

Figures = dict[str, int]

WORKERS = [1, 2, 8, 64]
CONNECTIONS = 10_000
# Besides the connections: the standard streams, the poller and the like.
SPARE_DESCRIPTORS = 100
# How far a level may rise after the first round, however many follow: so much, and so much more for
# each worker. A thread takes a malloc block of 48 bytes when it first needs it. jemalloc's figure
# holds each thread's cache and the peak of contexts and socket slots; 0.4 MB was the most measured.
ALLOWED_RISE = {
    "malloc_blocks": (4, 1),
    "malloc_bytes": (4 * 48, 48),
    "allocated": (1 << 20, 32 << 10),
}
# Each takes at least 50 ms.
MOST_MEASUREMENTS = 100


class SoakNode:
    """Gives soak/node.c its orders and reads its answers."""

    def __init__(self, node: testkit.Node) -> None:
        self._node = node
        self._orders = 0

    def order(self, letter: bytes) -> None:
        self._orders += 1
        self._node.process.stdin.write(letter)
        self._node.process.stdin.flush()

    def answer(self, word: str) -> Figures:
        line = self._node.wait_for(rf"^{self._orders} {word} (.*)", PATIENCE)[1]
        return {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", line)}

    def run_round(self, connections: int, chance: random.Random) -> Figures:
        self.order(b"r")
        port = self.answer("listening")["port"]
        try:
            clients = run_clients(port, connections, chance)
        except (AssertionError, OSError) as error:
            outcome = self._node.stop()
            last_lines = (outcome.stdout + outcome.stderr).splitlines()[-5:]
            raise AssertionError(
                "\n".join([f"{error}; the node's last output:", *last_lines])
            ) from None
        return {**clients, **self.answer("totals")}

    def levels(self) -> Figures:
        self.order(b"m")
        levels = self.answer("levels")
        process = Path("/proc", str(self._node.process.pid))
        resident = int((process / "statm").read_text().split()[1]) * resource.getpagesize()
        return {**levels, "descriptors": len(os.listdir(process / "fd")), "resident": resident}

    def await_levels(self, limits: Figures) -> Figures:
        """A worker may still be freeing the round's last message, so it asks again."""
        for _ in range(MOST_MEASUREMENTS):
            levels = self.levels()
            above = {name: levels[name] for name, limit in limits.items() if levels[name] > limit}
            if not above:
                return levels
        raise AssertionError(f"too high: {show(above)}\nthe limits: {show(limits)}")


def show(figures: Figures) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {value:,}" for name, value in figures.items())


def soak(node: SoakNode, workers: int, arguments: argparse.Namespace) -> None:
    chance = random.Random(arguments.seed)
    deadline = time.monotonic() + arguments.seconds / len(arguments.workers)
    totals: Counter[str] = Counter()

    def run_round() -> None:
        totals.update(node.run_round(arguments.connections, chance), rounds=1)

    cold = node.levels()
    print(f"  at the start: {show(cold)}", flush=True)
    run_round()
    limits = {"unreleased_services": 0, "descriptors": cold["descriptors"]}
    warm = node.await_levels(limits)
    print(f"  after a round: {show(warm)}", flush=True)
    for name, (rise, rise_for_each_worker) in ALLOWED_RISE.items():
        limits[name] = warm[name] + rise + rise_for_each_worker * workers
    while True:
        run_round()
        levels = node.await_levels(limits)
        if time.monotonic() >= deadline:
            break
    print(f"  at the end: {show(levels)}\n  in all: {show(totals)}", flush=True)


def run_with(workers: int, arguments: argparse.Namespace, folder: Path) -> None:
    settings = {"cpath": "./?.so", "bootstrap": "actor script", "thread": workers}
    settings.update(logservice="actor", logger="logger")
    settings.update(seed=arguments.seed % 2**31, connections=arguments.connections)
    config = testkit.write_config(folder / "config", settings)
    with testkit.Node([arguments.build.resolve() / "skynet", config], folder) as process:
        node = SoakNode(process)
        soak(node, workers, arguments)
        node.order(b"q")
        outcome = process.wait()
        assert outcome.status == 0, f"the node ended with status {outcome.status}\n{outcome.stderr}"


def allow_descriptors(needed: int) -> None:
    """The node inherits the limit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < needed:
        raise SystemExit(f"{needed} descriptors are needed and ulimit -Hn is {hard}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, needed), hard))


def main() -> int:
    parser = seeded_parser(__doc__, default_seed=random.randrange(10**9))
    parser.add_argument("--seconds", type=positive, default=60, help="for all worker counts")
    parser.add_argument("--workers", type=positive, nargs="+", default=WORKERS)
    parser.add_argument("--connections", type=positive, default=CONNECTIONS, help="in each round")
    arguments = parser.parse_args()
    allow_descriptors(arguments.connections + SPARE_DESCRIPTORS)
    print(f"seed {arguments.seed}", flush=True)
    report = testkit.Report("soak")
    with testkit.scratch_dir("soak") as folder:
        compiler = Compiler([testkit.ROOT / "include"], folder / "modules")
        features = our_features(GENERATIONS[0], arguments.build, [])
        module = compiler.module(STRESS_DIR / "soak" / "node.c", features)
        for name in ("actor", "mayfly"):
            (folder / f"{name}.so").symlink_to(module)
        for workers in arguments.workers:
            print(f"thread = {workers}", flush=True)
            with report.case(f"thread = {workers}, seed {arguments.seed}"):
                run_with(workers, arguments, folder)
        if "JEMALLOC" not in features:
            report.skipped("memory returns to its level", "only jemalloc builds have the figures")
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
