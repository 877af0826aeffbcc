"""However a node ends, its log and socket data get out, and then it ends as it would have.

The node's side is cases/ending.c. cloudwu/skynet#2093, cloudwu/skynet#288.
"""

import re
import signal
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

from testkit import loopback

STATUS = {"abort": 0, "bootstrap": 1, "sigterm": -signal.SIGTERM, "sigint": -signal.SIGINT}
DEFAULT_STOP_TIMEOUT = 30
# Shorter than the default stop_timeout, which must not be what ends these nodes.
PROMPTLY = 20
# After stop_timeout the log has about a second: too little for more, under load.
FEW_LINES = 5_000
LINES = 100_000
# More than the kernel takes for a peer that is not reading.
UNSENT_BYTES = 8 << 20
EVERY_WORKER_STUCK = {"thread": 1, "linger": "for ever", "stop_timeout": 1}

each_ending = pytest.mark.parametrize("ending", STATUS)
# A failed bootstrap comes before there are workers.
each_ending_with_workers = pytest.mark.parametrize("ending", ["abort", "sigterm", "sigint"])


@pytest.fixture
def nodes(nodes):
    nodes.install(Path(__file__).parent / "cases/ending.c")
    nodes.settings |= {"bootstrap": "ender", "logger": "log"}
    return nodes


def end_with_lines(nodes, ending, **settings):
    """Returns the log, which has every line in order."""
    hurried = "stop_timeout" in settings
    if hurried and nodes.core.wrapper:
        pytest.skip("a wrapper is too slow for the time that the log gets")
    lines = FEW_LINES if hurried or nodes.core.wrapper else LINES
    nodes.run(PROMPTLY, ending=ending, lines=lines, **settings).expect(STATUS[ending])
    log = nodes.read("log")
    numbers = [int(number) for number in re.findall(r"\] line (\d+)$", log, re.MULTILINE)]
    in_order = numbers == list(range(lines))
    assert in_order, f"{len(numbers)} of {lines} lines, or out of order"
    return log


@each_ending
def test_no_log_line_is_lost(nodes, ending):
    assert ("Bootstrap error" in end_with_lines(nodes, ending)) == (ending == "bootstrap")


@each_ending_with_workers
def test_no_log_line_is_lost_with_every_worker_stuck(nodes, ending):
    log = end_with_lines(nodes, ending, **EVERY_WORKER_STUCK)
    named = re.search(r"stop_timeout.*still running: :01000002", log)
    assert bool(named) == (ending == "abort"), log[-500:]


@pytest.mark.parametrize("ending", ["abort", "sigterm"])
def test_no_log_line_is_lost_during_a_stuck_init(nodes, ending):
    end_with_lines(nodes, ending, **EVERY_WORKER_STUCK, bootstrap="ender in-init")


@each_ending
def test_a_stuck_logger_does_not_hold_it_up(nodes, ending):
    outcome = nodes.run(PROMPTLY, ending=ending, logservice="stuck_logger", lines=10)
    outcome.expect(STATUS[ending], stderr=r"logger did not finish.* \d+ more")


@contextmanager
def ending_with_unsent_data(nodes, ending, **settings):
    """Yields the peer once the end has begun."""
    server, port = loopback.listen()
    nodes.enter_context(server)
    node = nodes.start(ending=ending, port=port, bytes=UNSENT_BYTES, **settings)
    node.wait_for("^ending$")
    with server.accept()[0] as peer:
        peer.settimeout(PROMPTLY)
        yield peer
        node.wait(PROMPTLY).expect(STATUS[ending])


def end_with_data(nodes, ending, **settings):
    with ending_with_unsent_data(nodes, ending, **settings) as peer:
        assert sum(map(len, iter(partial(peer.recv, UNSENT_BYTES), b""))) == UNSENT_BYTES


@pytest.mark.native
@each_ending
@pytest.mark.parametrize("logservice", ["logger", "stuck_logger"])
def test_socket_data_is_flushed(nodes, ending, logservice):
    end_with_data(nodes, ending, logservice=logservice)


@pytest.mark.native
@each_ending_with_workers
def test_socket_data_is_flushed_with_every_worker_stuck(nodes, ending):
    end_with_data(nodes, ending, **EVERY_WORKER_STUCK)


@pytest.mark.slow
@each_ending
def test_a_peer_that_never_reads_does_not_hold_it_up(nodes, ending):
    with ending_with_unsent_data(nodes, ending):
        pass


def test_abort_waits_for_a_service_that_is_still_running(nodes):
    log = end_with_lines(nodes, "abort", linger="briefly")
    assert "] released" in log and "stop_timeout" not in log, log[-500:]


@pytest.mark.slow
def test_abort_gives_up_after_the_default_stop_timeout(nodes):
    began = time.monotonic()
    nodes.run(2 * DEFAULT_STOP_TIMEOUT, ending="abort", linger="for ever").expect(0)
    assert time.monotonic() - began >= DEFAULT_STOP_TIMEOUT, "it gave up early"
    assert "stop_timeout" in nodes.read("log")
