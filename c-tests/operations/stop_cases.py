"""ONSTOP, and what SIGTERM and SIGINT do."""

from __future__ import annotations

import os
import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from signal import SIGINT, SIGKILL, SIGTERM

from rig import expect
from stage import Troupe, eventually

from testkit import Skip

# So long that a node which waited for it would fail its case.
NEVER = 3600
AS_PID_1 = ["unshare", "--user", "--map-root-user", "--pid", "--fork"]


def registered(troupe: Troupe, line: str = "puppet") -> str:
    service = troupe.launch(line)
    troupe.command("ONSTOP", service)
    return service


def await_stop(troupe: Troupe, service: str) -> None:
    troupe.wait_for(f"^system {service} 'stop'$")


def test_the_node_runs_until_every_registered_service_has_exited(stage):
    for number in (SIGTERM, SIGINT):
        troupe = stage.troupe(stop_timeout=NEVER)
        services = [registered(troupe) for _ in range(3)]
        troupe.command("ONSTOP", services[0])  # asking twice is asking once
        troupe.signal(number)
        for index, service in enumerate(services):
            await_stop(troupe, service)
            troupe.ask("timers 5")
            troupe.wait_for(f"^timer {index} ")
            troupe.ask("log 2000", service)
            troupe.tell("command EXIT", service)
        outcome = troupe.node.wait()
        expect(outcome, 0)
        assert sorted(re.findall(r"^system (\S+)", outcome.stdout, re.M)) == services
        assert outcome.stdout.count("] line 1999\n") == len(services), "log lines were lost"


def test_stop_timeout_names_those_still_running(stage):
    troupe = stage.troupe(stop_timeout=2)
    gone, deaf, stuck = (registered(troupe, f"puppet {name}") for name in ("gone", "deaf", "stuck"))
    troupe.command("EXIT", gone)
    troupe.stick("blocked", stuck)
    began = time.monotonic()
    troupe.signal(SIGTERM)
    named = rf"still running: {deaf} \(puppet deaf\), {stuck} \(puppet stuck\)\n"
    expect(troupe.node.wait(), 1, stdout=named, stderr=named)
    assert time.monotonic() - began >= 2, "it gave up early"


def test_a_second_signal_ends_the_wait(stage):
    for second in (SIGTERM, SIGINT):
        troupe = stage.troupe(stop_timeout=NEVER)
        service = registered(troupe)
        troupe.signal(SIGTERM)
        await_stop(troupe, service)
        troupe.signal(second)
        expect(troupe.node.wait(), 1, stderr=f"still running: {service} ")


def test_with_nobody_registered_the_node_dies_of_the_signal(stage):
    for number in (SIGTERM, SIGINT):
        troupe = stage.troupe(stop_timeout=NEVER)
        troupe.command(f"KILL {registered(troupe)}")
        troupe.wait_for(r"\] KILL :")
        troupe.stick("blocked")
        troupe.signal(number)
        outcome = troupe.node.wait()
        # The killed service counts until its `_release` has returned.
        expect(outcome, 0 if "Stopping" in outcome.stdout else -number)
        assert "system" not in outcome.stdout


def test_a_late_registration_is_told_and_waited_for(stage):
    troupe = stage.troupe(stop_timeout=NEVER)
    early = registered(troupe)
    troupe.signal(SIGTERM)
    await_stop(troupe, early)
    late = registered(troupe)
    await_stop(troupe, late)
    troupe.command("EXIT", early)
    troupe.ask("timers 30", late)
    troupe.wait_for("^timer 0 ")
    troupe.tell("command EXIT", late)
    expect(troupe.node.wait(), 0)


def test_a_stuck_service_that_did_not_register_is_not_waited_for(stage):
    troupe = stage.troupe(stop_timeout=NEVER)
    troupe.launch("puppet polite")
    troupe.stick("blocked")
    troupe.signal(SIGTERM)
    expect(troupe.node.wait(), 0, stdout=r"\] saved\n", stderr=f"still running: {troupe.first} ")


def test_a_daemon_stops_and_removes_its_pid_file(stage):
    pid_file = stage.folder / "pid"
    expect(stage.start(bootstrap="puppet polite", daemon=pid_file, logger="log").wait(), 0)
    pid = int(pid_file.read_text())
    try:
        os.kill(pid, SIGTERM)
        eventually(lambda: not pid_file.exists(), "the pid file is removed")
    except AssertionError:
        with suppress(ProcessLookupError):
            os.kill(pid, SIGKILL)
        raise
    assert "] saved\n" in (stage.folder / "log").read_text()


def start_as_pid_1(stage) -> tuple[Troupe, int]:
    """Also returns the pid that the node has for us."""
    if subprocess.run([*AS_PID_1, "true"], capture_output=True, check=False).returncode != 0:
        raise Skip("unshare may not make a PID namespace here")
    troupe = stage.troupe(AS_PID_1, stop_timeout=NEVER)
    assert troupe.own_pid == "1"
    parent = troupe.node.process.pid
    return troupe, int(Path(f"/proc/{parent}/task/{parent}/children").read_text())


def test_pid_1_stops_gracefully(stage):
    troupe, pid = start_as_pid_1(stage)
    troupe.launch("puppet polite")
    os.kill(pid, SIGTERM)
    expect(troupe.node.wait(), 0, stdout=r"\] saved\n")


def test_pid_1_ends_with_nobody_registered(stage):
    troupe, pid = start_as_pid_1(stage)
    os.kill(pid, SIGTERM)
    expect(troupe.node.wait(), 128 + SIGTERM)


def test_a_bad_stop_timeout_is_refused(stage):
    for value in ("soon", -1, 0):
        expect(stage.start(stop_timeout=value).wait(), 1, stderr=f"Invalid stop_timeout {value} ")
