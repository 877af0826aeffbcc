"""Tests the built-in Lua layer's native code against bad input and running out of memory."""

import random
from pathlib import Path

import pytest

QUICK_SEED, QUICK_ROUNDS = 1, 20_000
# For a hang only, even under valgrind on a loaded machine.
PATIENCE_SECONDS = 600

pytestmark = pytest.mark.slow


def run_service(nodes, start, seconds=0):
    """The service prints `true` and a summary, or `false` and its failure."""
    nodes.settings = {"luaservice": Path(__file__).with_name("?.lua"), "logger": "log", "thread": 2}
    print(start)
    print(nodes.run(PATIENCE_SECONDS + seconds, start=start).expect(0, stdout=r"\Atrue\t").stdout)


def test_damaged_messages(pytestconfig, nodes):
    seed, seconds = pytestconfig.option.seed, pytestconfig.option.seconds or 0
    if seed is None:
        seed = random.getrandbits(32) if seconds else QUICK_SEED
    run_service(nodes, f"fuzz_unpack {seed} {QUICK_ROUNDS} {seconds}", seconds)


def test_running_out_of_memory(nodes):
    run_service(nodes, "out_of_memory")
