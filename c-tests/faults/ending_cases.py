"""However a node ends, its log and socket data get out, and then it ends as it would have.

The node's side is cases/ending.c. cloudwu/skynet#2093, cloudwu/skynet#288.
"""

from __future__ import annotations

import re
import signal
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from rig import Case, Rig, Settings, expect

import testkit

STATUS = {"abort": 0, "bootstrap": 1, "sigterm": -signal.SIGTERM, "sigint": -signal.SIGINT}
DEFAULT_STOP_TIMEOUT = 30
# Shorter than the default stop_timeout, which must not be what ends these nodes.
PROMPTLY = 20
# After a signal or stop_timeout the log has under a second: too little for more, under load.
FEW_LINES = 5_000
LINES = 100_000
# More than the kernel takes for a peer that is not reading.
UNSENT_BYTES = 8 << 20
EVERY_WORKER_STUCK = {"thread": 1, "linger": "for ever", "stop_timeout": 1}


def start(rig: Rig, ending: str, settings: Settings) -> testkit.Node:
    rig.install("ending")
    rig.configure({"bootstrap": "ender", "logger": "log", "ending": ending, **settings})
    return rig.start()


def end_with_lines(rig: Rig, ending: str, settings: Settings) -> str:
    """Returns the log, which has every line in order."""
    hurried = ending.startswith("sig") or "stop_timeout" in settings
    if hurried:
        rig.need_native_speed()
    lines = FEW_LINES if hurried or rig.wrapper else LINES
    with start(rig, ending, {"lines": lines, **settings}) as node:
        expect(node.wait(PROMPTLY), STATUS[ending])
    log = (rig.folder / "log").read_text()
    numbers = [int(number) for number in re.findall(r"\] line (\d+)$", log, re.MULTILINE)]
    assert numbers == list(range(lines)), f"{len(numbers)} of {lines} lines, or out of order"
    return log


def loses_no_log_line(ending: str, rig: Rig) -> None:
    log = end_with_lines(rig, ending, {})
    assert ("Bootstrap error" in log) == (ending == "bootstrap"), log[-500:]


def loses_no_log_line_with_every_worker_stuck(ending: str, rig: Rig) -> None:
    log = end_with_lines(rig, ending, EVERY_WORKER_STUCK)
    named = re.search(r"stop_timeout.*still running: :01000002", log)
    assert bool(named) == (ending == "abort"), log[-500:]


def is_not_held_up_by_a_stuck_logger(ending: str, rig: Rig) -> None:
    with start(rig, ending, {"logservice": "stuck_logger", "lines": 10}) as node:
        expect(node.wait(PROMPTLY), STATUS[ending], stderr=r"logger did not finish.* \d+ more")


@contextmanager
def ending_with_unsent_data(rig: Rig, ending: str, settings: Settings) -> Iterator[socket.socket]:
    """Yields the peer once the end has begun."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PROMPTLY)
        data = {"port": server.getsockname()[1], "bytes": UNSENT_BYTES}
        with start(rig, ending, {**data, **settings}) as node:
            node.wait_for("^ending$")
            with server.accept()[0] as peer:
                peer.settimeout(PROMPTLY)
                yield peer
                expect(node.wait(PROMPTLY), STATUS[ending])


def end_with_data(rig: Rig, ending: str, settings: Settings) -> None:
    rig.need_native_speed()
    with ending_with_unsent_data(rig, ending, settings) as peer:
        received = sum(map(len, iter(partial(peer.recv, UNSENT_BYTES), b"")))
        assert received == UNSENT_BYTES, f"the peer got {received} of {UNSENT_BYTES} bytes"


def flushes_socket_data(ending: str, rig: Rig) -> None:
    end_with_data(rig, ending, {})


def flushes_socket_data_with_a_stuck_logger(ending: str, rig: Rig) -> None:
    end_with_data(rig, ending, {"logservice": "stuck_logger"})


def flushes_socket_data_with_every_worker_stuck(ending: str, rig: Rig) -> None:
    end_with_data(rig, ending, EVERY_WORKER_STUCK)


def is_not_held_up_by_a_peer_that_never_reads(ending: str, rig: Rig) -> None:
    with ending_with_unsent_data(rig, ending, {}):
        pass


def abort_waits_for_a_service_that_is_still_running(rig: Rig) -> None:
    log = end_with_lines(rig, "abort", {"linger": "briefly"})
    assert "] released" in log and "stop_timeout" not in log, log[-500:]


def abort_gives_up_after_the_default_stop_timeout(rig: Rig) -> None:
    began = time.monotonic()
    with start(rig, "abort", {"linger": "for ever"}) as node:
        expect(node.wait(2 * DEFAULT_STOP_TIMEOUT), 0)
    assert time.monotonic() - began >= DEFAULT_STOP_TIMEOUT, "it gave up early"
    assert "stop_timeout" in (rig.folder / "log").read_text()


def abort_does_not_wait_for_ever_for_a_stuck_init(rig: Rig) -> None:
    end_with_lines(rig, "abort", {**EVERY_WORKER_STUCK, "bootstrap": "ender in-init"})


def sigterm_during_a_stuck_init_loses_no_log_line(rig: Rig) -> None:
    end_with_lines(rig, "sigterm", {**EVERY_WORKER_STUCK, "bootstrap": "ender in-init"})


def cases() -> Iterator[Case]:
    for case in (
        abort_gives_up_after_the_default_stop_timeout,
        abort_waits_for_a_service_that_is_still_running,
        abort_does_not_wait_for_ever_for_a_stuck_init,
        sigterm_during_a_stuck_init_loses_no_log_line,
    ):
        yield Case(f"ending/{case.__name__}", case)
    for ending in STATUS:
        checks = [
            loses_no_log_line,
            is_not_held_up_by_a_stuck_logger,
            flushes_socket_data,
            flushes_socket_data_with_a_stuck_logger,
            is_not_held_up_by_a_peer_that_never_reads,
        ]
        if ending != "bootstrap":  # which fails before there are workers
            checks.append(loses_no_log_line_with_every_worker_stuck)
            checks.append(flushes_socket_data_with_every_worker_stuck)
        for check in checks:
            yield Case(f"ending/{ending}_{check.__name__}", partial(check, ending))
