"""Reports of a callback that does not return."""

from __future__ import annotations

import re
import time
from signal import SIGCONT, SIGSTOP

from rig import expect
from stage import SENDER

ENDLESS = "maybe in an endless loop"
DEFAULT_THRESHOLD = 5


def expect_report(stage, state: str, threads: int) -> None:
    troupe = stage.troupe(stall_threshold=1, thread=threads)
    service = troupe.launch("puppet room 7")
    began = time.monotonic()
    session = troupe.stick(state, service)
    who = rf"{service} \(puppet room 7\)"
    report = troupe.wait_for(rf"stall: {who} has been in (.*) for ([\d.]+) s, (\w+)$")
    assert report[1] == f"a message from {SENDER} (type 0, session {session})", report[0]
    assert 1 <= float(report[2]) <= time.monotonic() - began + 0.1, report[0]
    assert report[3] == state, report[0]
    assert "stall ended" not in troupe.node.stdout
    time.sleep(1)  # a second threshold must bring no second report
    troupe.release()
    lasted = troupe.wait_for(rf"stall ended: {who} went on after ([\d.]+) s$")[1]
    assert float(report[2]) < float(lasted) <= time.monotonic() - began + 0.1
    assert troupe.finish().count(f"stall: {service}") == 1


def test_time_that_the_process_spends_stopped_raises_no_alarm(stage):
    troupe = stage.troupe()
    began, stopped = time.monotonic(), 0.0
    troupe.stick("blocked")
    # Twice, since skynet's check takes two looks.
    for _ in range(2):
        time.sleep(0.6)
        troupe.signal(SIGSTOP)
        time.sleep(DEFAULT_THRESHOLD + 1)
        stopped += DEFAULT_THRESHOLD + 1
        troupe.signal(SIGCONT)
    # The callback is still blocked, so both alarms come in the end.
    troupe.wait_for(f"stall: |{ENDLESS}")
    running = time.monotonic() - began - stopped
    assert running >= DEFAULT_THRESHOLD / 2, f"an alarm after {running:.1f} s of running"
    troupe.wait_for("stall: ")
    troupe.wait_for(ENDLESS)


def test_the_default_threshold_and_skynets_own_line(stage):
    troupe = stage.troupe()
    troupe.stick("blocked")
    assert DEFAULT_THRESHOLD <= float(troupe.wait_for(r"stall: .* for ([\d.]+) s")[1]) < 7
    route = re.escape(f"A message from [ {SENDER} ] to [ {troupe.first} ] ")
    troupe.wait_for(rf"{route}{ENDLESS} \(version = \d+\)$")
    troupe.release()
    assert troupe.command("STAT endless") == "1"


def test_a_computing_service(stage):
    expect_report(stage, "computing", threads=4)


def test_a_blocked_service(stage):
    expect_report(stage, "blocked", threads=4)


def test_the_report_gets_out_when_the_only_worker_is_stuck(stage):
    expect_report(stage, "blocked", threads=1)


def test_a_stall_in_init_names_the_service_that_is_starting(stage):
    troupe = stage.troupe(stall_threshold=1)
    troupe.tell("command LAUNCH puppet stuck-in-init")
    inner = r"inside the _init or _release of :\w+ \(puppet stuck-in-init\)"
    troupe.wait_for(f"stall: {troupe.first} .*, {inner}$")


def test_many_short_callbacks_are_no_stall(stage):
    troupe = stage.troupe(stall_threshold=2)
    for _ in range(250):
        troupe.tell("burn 10")
    troupe.ask("ping")
    assert "stall" not in troupe.finish()


def test_a_bad_threshold_is_refused(stage):
    for value in ("long", 0, 100_000):
        outcome = stage.start(stall_threshold=value).wait()
        expect(outcome, 1, stderr=f"Invalid stall_threshold {value} ")
