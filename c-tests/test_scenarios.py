"""Each scenario prints the trace that was recorded on the C core."""

import pytest

from testkit.harness import SCENARIOS, recorded_trace, trace_file
from testkit.releases import DEFAULT_GENERATION, GENERATIONS, generation_with

pytestmark = pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] if "slow" in scenario.flags else [])
        for name, scenario in SCENARIOS.items()
    ],
)


@pytest.mark.parametrize("generation", GENERATIONS, ids=lambda generation: generation.name)
def test_static_library(cores, generation, name):
    core = cores.in_dialect_of(generation)
    assert SCENARIOS[name].trace(core) == recorded_trace(name, generation)


def test_shared_library(cores, name):
    core = cores.ours("skynet-shared")
    assert SCENARIOS[name].trace(core) == recorded_trace(name, DEFAULT_GENERATION)


def test_swapped_tree(cores, candidate, name):
    assert SCENARIOS[name].trace(candidate) == SCENARIOS[name].trace(cores.c_core)


@pytest.mark.record
def test_record(cores, name):
    """Older generations that have no file of their own follow, so record the newest first."""
    generation = generation_with(cores.c_core.features)
    assert generation, "the tree lies between generations; record from a release"
    trace, file = SCENARIOS[name].trace(cores.c_core), trace_file(name, generation)
    newer = GENERATIONS[: GENERATIONS.index(generation)]
    inherits = any(trace_file(name, each).exists() for each in newer)
    if inherits and trace == recorded_trace(name, newer[-1]):
        file.unlink(missing_ok=True)
    else:
        file.parent.mkdir(exist_ok=True)
        file.write_text("".join(f"{line}\n" for line in trace))
