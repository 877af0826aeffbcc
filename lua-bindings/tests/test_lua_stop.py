"""A graceful stop of Lua services loses nothing. The node's side is support/stopping.lua."""

import time
from signal import SIGTERM
from socket import IPPROTO_TCP, TCP_NODELAY

import pytest
from workspace import Workspace

from testkit import loopback

AGENTS = 200
# So long that a node which waited for it would fail its test.
NEVER = 3600

pytestmark = pytest.mark.native


@pytest.fixture(params=["built in", "swapped"])
def workspace(request, cores):
    with Workspace(cores.ours() if request.param == "built in" else cores.swapped()) as workspace:
        yield workspace


def begin_stop(workspace, plot, stop_timeout=NEVER, **settings):
    node = workspace.start_service("stopping", plot=plot, stop_timeout=stop_timeout, **settings)
    node.wait_for(r"\] ready$")
    node.process.send_signal(SIGTERM)
    return node


def stop(workspace, plot, status=0, **settings):
    """Returns the log."""
    return begin_stop(workspace, plot, **settings).wait().expect(status).stdout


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


@pytest.mark.parametrize("plot", ["phases", "napping", "long_polling", "polled_gate"])
def test_a_later_phase_is_told_after_its_mail_has_come(workspace, plot):
    assert "not waiting" not in stop(workspace, plot)
    assert workspace.read("saved") == f"flushed {AGENTS}\n"


def test_other_mail_gets_its_chance_after_a_middle_phase(workspace):
    stop(workspace, "unmarked_in_a_middle_phase")
    assert workspace.read("saved") == "flushed 0\nflushed 1\n"


def test_lingering_does_not_use_up_stop_timeout(workspace):
    stop(workspace, "ticking_beside_phases", stop_timeout=2)
    assert workspace.read("saved") == "flushed 0\n" * 5 + "saved\n"


def test_a_loop_of_timers_that_the_stop_began_is_left(workspace):
    log = stop(workspace, "woken_ticker", stop_timeout=12)
    assert log.count("not waiting for the timers of") == 1
    assert workspace.read("saved") == f"flushed {AGENTS}\n"


@pytest.mark.parametrize(
    ("connects", "saves", "delay"), [("once", AGENTS, 0.01), ("once", 8, 0.25), ("each", 8, 0.25)]
)
def test_a_servers_replies_are_waited_for(workspace, connects, saves, delay):
    server, port = loopback.listen()
    with server:
        node = begin_stop(workspace, "client", port=port, connects=connects, saves=saves)
        connections = 1 if connects == "once" else saves
        for _ in range(connections):
            with server.accept()[0] as peer:
                for _ in range(saves // connections):
                    loopback.read_until(peer, b"\n")
                    time.sleep(delay)
                    # In two parts, of which only the second lets the client go on.
                    peer.setsockopt(IPPROTO_TCP, TCP_NODELAY, 1)
                    peer.sendall(b"o")
                    time.sleep(0.001)
                    peer.sendall(b"k\n")
        assert "not waiting" not in node.wait().expect(0).stdout
    assert workspace.read("saved") == f"flushed {saves}\n"


def test_saves_that_queue_behind_earlier_requests_are_waited_for(workspace):
    server, port = loopback.listen()
    with server:
        node = begin_stop(workspace, "busy_client", port=port)
        with server.accept()[0] as peer:
            for _ in range(2 * AGENTS):
                loopback.read_until(peer, b"\n")
                time.sleep(0.01)
                peer.sendall(b"ok\n")
        node.wait().expect(0)
    assert workspace.read("saved") == f"flushed {2 * AGENTS}\n"


def test_a_server_that_never_replies_is_named(workspace):
    server, port = loopback.listen()
    with server:
        log = stop(workspace, "client", stop_timeout=9, port=port, connects="once", saves=1)
    assert log.count("not waiting for a peer's reply to :") == 1


def test_mail_for_a_service_that_stopped_too_soon_fails_the_stop(workspace):
    assert f"{AGENTS} messages found their service gone" in stop(workspace, "one_phase", status=1)


def test_a_service_that_has_been_told_may_stay_for_a_later_phase(workspace):
    stop(workspace, "staying_gate")
    assert workspace.read("saved") == f"told with 0\ntold with {AGENTS}\n"


def test_what_the_last_finalizers_send_is_counted(workspace):
    assert f"finalizers sent {AGENTS} messages" in stop(workspace, "late_senders")


def test_a_chain_that_the_stop_began_and_that_never_ends_is_left(workspace):
    assert "not waiting for a chain" in stop(workspace, "starts_chatter")
