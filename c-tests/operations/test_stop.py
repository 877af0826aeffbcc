"""ONSTOP, and what SIGTERM and SIGINT do."""

import os
import re
import time
from signal import SIGINT, SIGTERM

import pytest
from puppets import Puppets, start

from testkit.harness import kill_daemon
from testkit.process import eventually, run

pytestmark = pytest.mark.native

# So long that a node which waited for it would fail its case.
NEVER = 3600
AS_PID_1 = ["unshare", "--user", "--map-root-user", "--pid", "--fork"]


def registered(puppets, line="puppet"):
    service = puppets.launch(line)
    puppets.command("ONSTOP", service)
    return service


def await_stop(puppets, service):
    puppets.wait_for(f"^system {service} 'stop'$")


def test_the_node_runs_until_every_registered_service_has_exited(nodes):
    for number in (SIGTERM, SIGINT):
        puppets = Puppets(nodes, stop_timeout=NEVER)
        services = [registered(puppets) for _ in range(3)]
        puppets.command("ONSTOP", services[0])  # asking twice is asking once
        puppets.signal(number)
        for index, service in enumerate(services):
            await_stop(puppets, service)
            puppets.ask("timers 5")
            puppets.wait_for(f"^timer {index} ")
            puppets.ask("log 2000", service)
            puppets.tell("command EXIT", service)
        outcome = puppets.node.wait()
        outcome.expect(0)
        assert sorted(re.findall(r"^system (\S+)", outcome.stdout, re.M)) == services
        assert outcome.stdout.count("] line 1999\n") == len(services), "log lines were lost"


def test_stop_timeout_names_those_still_running(nodes):
    puppets = Puppets(nodes, stop_timeout=2)
    gone, deaf, stuck = (
        registered(puppets, f"puppet {name}") for name in ("gone", "deaf", "stuck")
    )
    puppets.command("EXIT", gone)
    puppets.stick("blocked", stuck)
    began = time.monotonic()
    puppets.signal(SIGTERM)
    named = rf"still running: {deaf} \(puppet deaf\), {stuck} \(puppet stuck\)\n"
    puppets.node.wait().expect(1, stdout=named, stderr=named)
    assert time.monotonic() - began >= 2, "it gave up early"


def test_a_second_signal_ends_the_wait(nodes):
    for second in (SIGTERM, SIGINT):
        puppets = Puppets(nodes, stop_timeout=NEVER)
        service = registered(puppets)
        puppets.signal(SIGTERM)
        await_stop(puppets, service)
        puppets.signal(second)
        puppets.node.wait().expect(1, stderr=f"still running: {service} ")


def test_with_nobody_registered_the_node_dies_of_the_signal(nodes):
    for number in (SIGTERM, SIGINT):
        puppets = Puppets(nodes, stop_timeout=NEVER)
        puppets.command(f"KILL {registered(puppets)}")
        puppets.wait_for(r"\] KILL :")
        puppets.stick("blocked")
        puppets.signal(number)
        outcome = puppets.node.wait()
        # The killed service counts until its `_release` has returned.
        outcome.expect(0 if "Stopping" in outcome.stdout else -number)
        assert "system" not in outcome.stdout


def test_a_late_registration_is_told_and_waited_for(nodes):
    puppets = Puppets(nodes, stop_timeout=NEVER)
    early = registered(puppets)
    puppets.signal(SIGTERM)
    await_stop(puppets, early)
    late = registered(puppets)
    await_stop(puppets, late)
    puppets.command("EXIT", early)
    puppets.ask("timers 30", late)
    puppets.wait_for("^timer 0 ")
    puppets.tell("command EXIT", late)
    puppets.node.wait().expect(0)


def test_a_stuck_service_that_did_not_register_is_not_waited_for(nodes):
    puppets = Puppets(nodes, stop_timeout=NEVER)
    puppets.launch("puppet polite")
    puppets.stick("blocked")
    puppets.signal(SIGTERM)
    puppets.node.wait().expect(0, stdout=r"\] saved\n", stderr=f"still running: {puppets.first} ")


def test_a_daemon_stops_and_removes_its_pid_file(nodes):
    pid_file = nodes.folder / "pid"
    start(nodes, bootstrap="puppet polite", daemon=pid_file, logger="log").wait().expect(0)
    nodes.callback(kill_daemon, pid_file)
    os.kill(int(pid_file.read_text()), SIGTERM)
    eventually(lambda: not pid_file.exists(), "the pid file is removed")
    assert "] saved\n" in nodes.read("log")


def start_as_pid_1(nodes):
    """Also returns the pid that the node has for us."""
    if run([*AS_PID_1, "true"]).status != 0:
        pytest.skip("unshare may not make a PID namespace here")
    puppets = Puppets(nodes, AS_PID_1, stop_timeout=NEVER)
    assert puppets.own_pid == "1"
    return puppets, puppets.node.usage.children()[0].pid


def test_pid_1_stops_gracefully(nodes):
    puppets, pid = start_as_pid_1(nodes)
    puppets.launch("puppet polite")
    os.kill(pid, SIGTERM)
    puppets.node.wait().expect(0, stdout=r"\] saved\n")


def test_pid_1_ends_with_nobody_registered(nodes):
    puppets, pid = start_as_pid_1(nodes)
    os.kill(pid, SIGTERM)
    puppets.node.wait().expect(128 + SIGTERM)


def test_a_bad_stop_timeout_is_refused(nodes):
    for value in ("soon", -1, 0):
        start(nodes, stop_timeout=value).wait().expect(1, stderr=f"Invalid stop_timeout {value} ")
