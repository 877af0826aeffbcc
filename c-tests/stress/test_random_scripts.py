"""Plays random scripts: against the socket model, and given a tree, on both cores."""

from pathlib import Path

import pytest
from scripts.commands import CommandScript
from scripts.sockets import socket_script

from testkit.harness import Scenario
from testkit.releases import GENERATIONS

# One generation for each set of close rules.
MODELLED = {each.name: each for each in GENERATIONS if each.name in ("v1.8", "v1.4")}
SOCKET_WORKERS = ["1", "2", "8"]


def pytest_generate_tests(metafunc):
    option = metafunc.config.option
    first = 1 if option.seed is None else option.seed
    metafunc.parametrize("seed", range(first, first + option.scripts))


@pytest.fixture
def play(tmp_path, seed):
    def trace(core, player, steps):
        (tmp_path / "steps").write_text("".join(f"{step}\n" for step in steps))
        source = Path(__file__).parent / "players" / f"{player}_player.c"
        threads = SOCKET_WORKERS[seed % len(SOCKET_WORKERS)] if player == "socket" else "1"
        return Scenario(source, {"steps": tmp_path / "steps"}, [threads]).trace(core)

    return trace


@pytest.mark.parametrize("generation", MODELLED)
def test_sockets_follow_the_model(cores, play, seed, generation):
    core = cores.in_dialect_of(MODELLED[generation])
    script = socket_script(seed, core.features)
    assert play(core, "socket", script.steps) == [*script.expected, "exit status 0"]


def test_commands_on_both_cores(cores, candidate, play, seed):
    steps = CommandScript(seed, candidate.features).steps
    assert play(candidate, "command", steps) == play(cores.c_core, "command", steps)


def test_sockets_on_both_cores(cores, candidate, play, seed):
    if "ORDERED_WRITES" not in candidate.features:
        pytest.skip("this release's C core lets a direct write overtake a queued one")
    steps = socket_script(seed, candidate.features).steps
    assert play(candidate, "socket", steps) == play(cores.c_core, "socket", steps)
