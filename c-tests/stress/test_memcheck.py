"""The C scenarios under valgrind, which must catch planted faults too. It needs ALLOC=system."""

from pathlib import Path

import pytest

from testkit.cores import Cores
from testkit.harness import SCENARIOS, Scenario, recorded_trace
from testkit.releases import DEFAULT_GENERATION

pytestmark = pytest.mark.memcheck

VALGRIND = [
    "valgrind",
    "--quiet",
    # Otherwise a thread that spins can keep the others from running.
    "--fair-sched=yes",
    "--num-callers=40",
    "--leak-check=full",
    # "Possibly lost" is what a live hash table or thread looks like: a pointer into its block.
    "--show-leak-kinds=definite,indirect",
    "--errors-for-leak-kinds=definite,indirect",
    "--error-exitcode=9",
]
# The faults of planted_faults.c, and what valgrind must say of each.
PLANTED = {"leak": "definitely lost", "use_after_free": "Invalid read", "overrun": "Invalid write"}


@pytest.fixture
def cores(cores, tmp_path):
    """Logs catch what an exit status cannot: the errors of a daemon or of a killed node."""
    log = f"--log-file={str(tmp_path).replace('%', '%%')}/%p"
    return Cores(cores.build, None, cores.cache, [*VALGRIND, log])


def logged(folder):
    return "".join(log.read_text(errors="replace") for log in sorted(folder.iterdir()))


@pytest.mark.parametrize("fault", PLANTED)
def test_valgrind_reports_a_planted_fault(core, tmp_path, fault):
    scenario = Scenario(Path(__file__).with_name("planted_faults.c"), {"fault": fault}, ["1"])
    assert scenario.trace(core)[-1] == "exit status 9", "the node ended as usual"
    assert PLANTED[fault] in logged(tmp_path) and "planted_faults.c" in logged(tmp_path)


@pytest.mark.parametrize("executable", ["skynet", "skynet-shared"])
@pytest.mark.parametrize("name", SCENARIOS)
def test_valgrind_has_nothing_to_report(cores, tmp_path, executable, name):
    trace = SCENARIOS[name].trace(cores.ours(executable))
    assert logged(tmp_path) == ""
    assert trace == recorded_trace(name, DEFAULT_GENERATION)
