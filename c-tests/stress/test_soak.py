"""Runs service churn, calls, timers and echo clients at once, and checks that nothing is lost."""

import random
import re
import resource
import time
from collections import Counter
from pathlib import Path

import pytest
from soak.clients import run_clients

from testkit.harness import SCRIPTED

pytestmark = pytest.mark.soak

# For all worker counts together.
DEFAULT_SECONDS = 60
WORKERS = [1, 2, 8, 64]
CONNECTIONS = 10_000
# Besides the connections: the standard streams, the poller and the like.
SPARE_DESCRIPTORS = 100
# How far a level may rise after the first round, however many follow: so much, and so much more for
# each worker. A thread takes a malloc block of 48 bytes when it first needs it. jemalloc's figure
# holds the peak of contexts and socket slots, and each thread's cache, which goes on filling. In 20
# rounds on 8 workers it rose by 1.7 MB, and with JE_MALLOC_CONF=tcache:false by 0.1 MB.
ALLOWED_RISE = {
    "malloc_blocks": (4, 1),
    "malloc_bytes": (4 * 48, 48),
    "allocated": (1 << 20, 256 << 10),
}
# Each takes at least 50 ms.
MOST_MEASUREMENTS = 100


class Soak:
    """Gives soak/node.c its orders and reads its answers."""

    def __init__(self, node, seed):
        self.node, self.totals = node, Counter()
        self._chance, self._orders = random.Random(seed), 0

    def order(self, letter):
        self._orders += 1
        self.node.write(letter)

    def answer(self, word):
        line = self.node.wait_for(rf"^{self._orders} {word} (.*)")[1]
        return {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", line)}

    def run_round(self):
        self.order("r")
        port = self.answer("listening")["port"]
        try:
            self.totals.update(run_clients(port, CONNECTIONS, self._chance))
        except (AssertionError, OSError) as error:
            error.add_note(f"The node's last output: {str(self.node.stop())[-1000:]}")
            raise
        self.totals.update(self.answer("totals"), rounds=1)

    def levels(self):
        self.order("m")
        levels, usage = self.answer("levels"), self.node.usage
        return {**levels, "descriptors": usage.num_fds(), "resident": usage.memory_info().rss}

    def await_levels(self, limits):
        """A worker may still be freeing the round's last message, so it asks again."""
        for _ in range(MOST_MEASUREMENTS):
            levels = self.levels()
            above = {name: levels[name] for name, limit in limits.items() if levels[name] > limit}
            if not above:
                return levels
        pytest.fail(f"too high: {show(above)}\nthe limits: {show(limits)}")


def show(figures):
    return ", ".join(f"{name.replace('_', ' ')} {value:,}" for name, value in figures.items())


@pytest.fixture(scope="module")
def seed(pytestconfig):
    return random.randrange(10**9) if pytestconfig.option.seed is None else pytestconfig.option.seed


@pytest.mark.parametrize("workers", WORKERS)
def test_nothing_is_lost_or_leaked(pytestconfig, nodes, seed, workers):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    assert hard >= CONNECTIONS + SPARE_DESCRIPTORS, "ulimit -Hn is too low"
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, CONNECTIONS + SPARE_DESCRIPTORS), hard))
    nodes.install(Path(__file__).parent / "soak/node.c", "mayfly")
    node = nodes.start(**SCRIPTED, thread=workers, seed=seed % 2**31, connections=CONNECTIONS)
    soak = Soak(node, seed)
    deadline = time.monotonic() + (pytestconfig.option.seconds or DEFAULT_SECONDS) / len(WORKERS)

    cold = soak.levels()
    print(f"\nthread = {workers}, seed {seed}\n  at the start: {show(cold)}")
    soak.run_round()
    limits = {"unreleased_services": 0, "descriptors": cold["descriptors"]}
    warm = soak.await_levels(limits)
    print(f"  after a round: {show(warm)}")
    for name, (rise, rise_for_each_worker) in ALLOWED_RISE.items():
        limits[name] = warm[name] + rise + rise_for_each_worker * workers
    while True:
        soak.run_round()
        levels = soak.await_levels(limits)
        if time.monotonic() >= deadline:
            break
    print(f"  at the end: {show(levels)}\n  in all: {show(soak.totals)}")
    soak.order("q")
    node.wait().expect(0)
    if "JEMALLOC" not in nodes.core.features:
        print("  skipped: only a jemalloc build shows that memory returns to its level")
