"""A graceful stop of Lua services loses nothing. The node's side is support/stopping.lua."""

from signal import SIGTERM

import pytest
from workspace import Workspace

AGENTS = 200
# So long that a node which waited for it would fail its test.
NEVER = 3600

pytestmark = pytest.mark.native


@pytest.fixture(params=["built in", "swapped"])
def workspace(request, cores):
    with Workspace(cores.ours() if request.param == "built in" else cores.swapped()) as workspace:
        yield workspace


def stop(workspace, plot):
    """Returns the log."""
    node = workspace.start_service("stopping", plot=plot, stop_timeout=NEVER)
    node.wait_for(r"\] ready$")
    node.process.send_signal(SIGTERM)
    return node.wait().expect(0).stdout


@pytest.mark.parametrize(
    "plot",
    [
        *("direct", "late", "finalizer", "aborted", "releases"),
        *("relayed_beside_chatter", "serial_beside_chatter", "sent_before_the_signal"),
    ],
)
def test_every_save_arrives(workspace, plot):
    stop(workspace, plot)
    assert workspace.read("saved").count("saved") == AGENTS


def test_a_later_phase_is_told_after_its_mail_has_come(workspace):
    assert "gone" not in stop(workspace, "phases")
    assert workspace.read("saved") == f"flushed {AGENTS}\n"


def test_mail_for_a_service_that_stopped_too_soon_is_counted(workspace):
    assert f"{AGENTS} messages found their service gone" in stop(workspace, "one_phase")


def test_a_chain_that_the_stop_began_and_that_never_ends_is_left(workspace):
    assert "not waiting for a chain" in stop(workspace, "starts_chatter")
