"""Reports of a callback that does not return."""

import re
import time
from signal import SIGCONT, SIGSTOP

import pytest
from puppets import SENDER, Puppets, start

pytestmark = pytest.mark.native

ENDLESS = "maybe in an endless loop"
DEFAULT_THRESHOLD = 5


@pytest.mark.parametrize(("state", "threads"), [("computing", 4), ("blocked", 4), ("blocked", 1)])
def test_the_report(nodes, state, threads):
    """With one worker, it must get out though every worker is stuck."""
    puppets = Puppets(nodes, stall_threshold=1, thread=threads)
    service = puppets.launch("puppet room 7")
    began = time.monotonic()
    session = puppets.stick(state, service)
    who = rf"{service} \(puppet room 7\)"
    report = puppets.wait_for(rf"stall: {who} has been in (.*) for ([\d.]+) s, (\w+)$")
    assert report[1] == f"a message from {SENDER} (type 0, session {session})", report[0]
    assert 1 <= float(report[2]) <= time.monotonic() - began + 0.1, report[0]
    assert report[3] == state, report[0]
    assert "stall ended" not in puppets.node.stdout
    time.sleep(1)  # a second threshold must bring no second report
    puppets.release()
    lasted = puppets.wait_for(rf"stall ended: {who} went on after ([\d.]+) s$")[1]
    assert float(report[2]) < float(lasted) <= time.monotonic() - began + 0.1
    assert puppets.finish().count(f"stall: {service}") == 1


@pytest.mark.slow
def test_time_that_the_process_spends_stopped_raises_no_alarm(nodes):
    puppets = Puppets(nodes)
    began, stopped = time.monotonic(), 0.0
    puppets.stick("blocked")
    # Twice, since skynet's check takes two looks.
    for _ in range(2):
        time.sleep(0.6)
        puppets.signal(SIGSTOP)
        time.sleep(DEFAULT_THRESHOLD + 1)
        stopped += DEFAULT_THRESHOLD + 1
        puppets.signal(SIGCONT)
    # The callback is still blocked, so both alarms come in the end.
    puppets.wait_for(f"stall: |{ENDLESS}")
    running = time.monotonic() - began - stopped
    assert running >= DEFAULT_THRESHOLD / 2, f"an alarm after {running:.1f} s of running"
    puppets.wait_for("stall: ")
    puppets.wait_for(ENDLESS)


@pytest.mark.slow
def test_the_default_threshold_and_skynets_own_line(nodes):
    puppets = Puppets(nodes)
    puppets.stick("blocked")
    assert DEFAULT_THRESHOLD <= float(puppets.wait_for(r"stall: .* for ([\d.]+) s")[1]) < 7
    route = re.escape(f"A message from [ {SENDER} ] to [ {puppets.first} ] ")
    puppets.wait_for(rf"{route}{ENDLESS} \(version = \d+\)$")
    puppets.release()
    assert puppets.command("STAT endless") == "1"


def test_a_stall_in_init_names_the_service_that_is_starting(nodes):
    puppets = Puppets(nodes, stall_threshold=1)
    puppets.tell("command LAUNCH puppet stuck-in-init")
    inner = r"inside the _init or _release of :\w+ \(puppet stuck-in-init\)"
    puppets.wait_for(f"stall: {puppets.first} .*, {inner}$")


def test_many_short_callbacks_are_no_stall(nodes):
    puppets = Puppets(nodes, stall_threshold=2)
    for _ in range(250):
        puppets.tell("burn 10")
    puppets.ask("ping")
    assert "stall" not in puppets.finish()


@pytest.mark.slow
def test_a_storm_of_stalls_is_counted_and_not_logged_line_by_line(nodes):
    puppets = Puppets(nodes, stall_threshold="0.01")
    for _ in range(60):
        puppets.tell("burn 40")
    puppets.wait_for(r"stall: \d+ more have ended")
    log = puppets.finish()
    assert 10 <= log.count(" has been in ") <= 25
    assert min(map(float, re.findall(r"stall.* ([\d.]+) s\b", log))) >= 0.01


def test_a_bad_threshold_is_refused(nodes):
    for value in ("long", 0, 100_000):
        outcome = start(nodes, stall_threshold=value).wait()
        outcome.expect(1, stderr=f"Invalid stall_threshold {value} ")
