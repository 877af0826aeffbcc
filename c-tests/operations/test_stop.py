"""ONSTOP, and what SIGTERM and SIGINT do."""

import os
import re
import time
from signal import SIGINT, SIGTERM
from socket import MSG_PEEK

import pytest
from puppets import AS_PID_1, MIB, Puppets, as_number, require_pid_namespaces, start

from testkit.harness import kill_daemon
from testkit.loopback import connect, free_ports, read_to_end
from testkit.process import eventually

pytestmark = pytest.mark.native

# So long that a node which waited for it would fail its case.
NEVER = 3600


def registered(puppets, line="puppet", phase=""):
    service = puppets.launch(line)
    puppets.command(f"ONSTOP {phase}", service)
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


def test_phases_are_told_in_rising_order(nodes):
    puppets = Puppets(nodes, stop_timeout=NEVER, metrics=free_ports(1)[0])
    services = {phase: registered(puppets, phase=phase) for phase in (10, "", 2.0, -1, 7)}
    puppets.command("ONSTOP 20", services[7])
    assert puppets.scrape()("stopping") == 0 and not puppets.scrape().values("stop_phase")
    puppets.signal(SIGTERM)
    for told, (phase, shown) in enumerate([(-1, -1), ("", 0), (2, 2), (10, 10), (7, 20)], 1):
        await_stop(puppets, services[phase])
        page = puppets.scrape()
        assert (page("stopping"), page("stop_phase")) == (1, shown)
        assert puppets.node.stdout.count("'stop'") == told
        puppets.tell("command EXIT", services[phase])
    puppets.node.wait().expect(0)


def test_a_phase_that_is_no_number_is_named_and_counts_as_0(nodes):
    puppets = Puppets(nodes)
    service = registered(puppets, phase="last")
    puppets.wait_for("ONSTOP last: a phase is a whole number")
    puppets.signal(SIGTERM)
    await_stop(puppets, service)


def test_a_failed_stop_counts_those_that_were_not_told(nodes):
    puppets = Puppets(nodes, stop_timeout=NEVER)
    first, *_ = [registered(puppets, phase=phase) for phase in (1, 2, 2)]
    puppets.signal(SIGINT)
    await_stop(puppets, first)
    time.sleep(1.1)
    puppets.signal(SIGINT)
    puppets.node.wait().expect(1, stdout="in phase 1, after a second SIGINT; 2 ONSTOP services of")


@pytest.mark.parametrize("is_stuck", [False, True], ids=["deaf", "stuck"])
def test_a_phase_that_does_not_exit_leaves_time_for_the_next(nodes, is_stuck):
    puppets = Puppets(nodes, stop_timeout=6)
    agent = registered(puppets, "puppet agent", phase=-1)
    puppets.launch("puppet polite")
    if is_stuck:
        puppets.stick("blocked", agent)
    puppets.signal(SIGTERM)
    said = rf"(?s)Phase -1 has used up its time; .* without {agent} \(puppet agent\)\n.*\] saved\n"
    log = puppets.node.wait().expect(1, stdout=said).stdout
    assert "Stop failed" not in log and ("not released" in log) == is_stuck


@pytest.mark.parametrize("onstop", [False, True])
def test_finalizers_run_though_the_last_phase_is_stuck(nodes, onstop):
    puppets = Puppets(nodes, stop_timeout=4)
    puppets.launch("puppet polite")
    # It says when its `_release` has begun.
    puppets.launch("clinger")
    puppets.stick("blocked", registered(puppets) if onstop else puppets.launch())
    puppets.signal(SIGTERM)
    assert "goes on without" in puppets.node.wait().expect(1, stdout="(?m)^stuck 0$").stdout


def test_a_slow_callback_in_the_last_phase_is_not_passed_over_early(nodes):
    puppets = Puppets(nodes, stop_timeout=8)
    puppets.launch("puppet polite")
    puppets.stick("blocked")
    session = puppets.tell("ping")
    time.sleep(3)
    puppets.signal(SIGTERM)
    time.sleep(3)
    puppets.release()
    puppets.node.wait().expect(0, stdout=f"done {session} ")


def test_exit_during_a_stop_says_what_is_left(nodes):
    puppets = Puppets(nodes, stop_timeout=NEVER)
    hasty = registered(puppets, phase=1)
    registered(puppets, phase=2)
    puppets.signal(SIGTERM)
    await_stop(puppets, hasty)
    puppets.tell("exit 0 3", hasty)
    puppets.node.wait().expect(3, stdout="by a call of exit; 1 ONSTOP services of later phases")


def test_only_a_second_sigint_a_second_later_ends_the_wait(nodes):
    puppets = Puppets(nodes, stop_timeout=NEVER)
    service = registered(puppets)
    puppets.signal(SIGTERM)
    await_stop(puppets, service)
    for numbers in ([SIGTERM, SIGTERM], [SIGINT, SIGINT, SIGTERM]):
        for number in numbers:
            puppets.signal(number)
            time.sleep(0.02)
        time.sleep(1.1)
        puppets.ask("ping", service)
    puppets.signal(SIGINT)
    puppets.node.wait().expect(1, stderr=f"after a second SIGINT; still running: {service} ")


def test_sigterm_without_end_changes_nothing(nodes):
    puppets = Puppets(nodes)
    puppets.launch("puppet polite")
    while puppets.node.process.poll() is None:
        puppets.signal(SIGTERM)
        time.sleep(0.0002)
    puppets.node.wait().expect(0, stdout=r"\] saved\n")


def test_abort_during_a_stop_names_those_that_it_cuts_short(nodes):
    puppets = Puppets(nodes, stop_timeout=NEVER)
    hasty, slow = registered(puppets), registered(puppets, "puppet slow")
    puppets.signal(SIGTERM)
    await_stop(puppets, hasty)
    puppets.tell("command ABORT", hasty)
    puppets.node.wait().expect(1, stdout=rf"by ABORT; still running: {slow} \(puppet slow\)\n")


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


def test_a_slow_service_that_did_not_register_reads_its_mail(nodes):
    puppets = Puppets(nodes, stop_timeout=NEVER)
    puppets.launch("puppet polite")
    puppets.stick("blocked")
    session = puppets.tell("ping")
    puppets.signal(SIGTERM)
    time.sleep(2)
    puppets.release()
    puppets.node.wait().expect(0, stdout=f"done {session} ")


def test_a_stuck_service_does_not_keep_a_later_phase_from_saving(nodes):
    puppets = Puppets(nodes, stop_timeout=6)
    puppets.launch("puppet polite")
    storage, stuck = registered(puppets, phase=1), puppets.launch("puppet stuck")
    puppets.stick("blocked", stuck)
    puppets.ask(f"send {as_number(stuck)} 7")
    puppets.signal(SIGTERM)
    await_stop(puppets, storage)
    puppets.tell("command EXIT", storage)
    name = rf"{stuck} \(puppet stuck\)"
    said = rf"(?s)without {name}, which is stuck with 7 messages.*still running: {name}\n"
    puppets.node.wait().expect(1, stdout=said, stderr=said)


def test_a_release_that_hangs_is_named_and_holds_up_no_other(nodes):
    puppets = Puppets(nodes, stop_timeout=2, thread=1)
    clinger = puppets.launch("clinger")
    for _ in range(10):
        puppets.launch()
    puppets.launch("puppet polite")
    puppets.signal(SIGTERM)
    said = rf"1 services are not released; still running: {clinger} \(clinger\)\n"
    puppets.node.wait().expect(1, stdout=said)


def stop_with_unsent_data(nodes, stop_timeout, size=32 * MIB, stalled_for=0):
    puppets = Puppets(nodes, stop_timeout=stop_timeout)
    puppets.launch("puppet polite")
    (port,) = free_ports(1)
    puppets.ask(f"listen {port}")
    peer = nodes.enter_context(connect(port))
    puppets.ask(f"write {puppets.wait_for('^accepted (.*)')[1]} {size}")
    time.sleep(stalled_for)
    puppets.signal(SIGTERM)
    return puppets.node, peer


def test_a_peer_that_pauses_and_then_talks_gets_what_the_kernel_holds(nodes):
    node, peer = stop_with_unsent_data(nodes, NEVER, MIB)
    time.sleep(2.5)
    peer.sendall(b"ping")
    assert len(read_to_end(peer)) == MIB
    assert "kernel" not in node.wait().expect(0).stdout


@pytest.mark.slow
def test_what_is_left_to_the_kernel_is_counted(nodes):
    node, peer = stop_with_unsent_data(nodes, NEVER, MIB)
    left = re.search(r"(\d+) bytes are left to the kernel", node.wait().expect(0).stdout)[1]
    assert len(peer.recv(MIB, MSG_PEEK)) + int(left) == MIB


@pytest.mark.slow
def test_a_peer_that_had_stalled_is_not_waited_for(nodes):
    node, _ = stop_with_unsent_data(nodes, NEVER, stalled_for=7)
    node.wait().expect(1, stdout=r"\d+ bytes were not sent, on 1 sockets")


@pytest.mark.slow
def test_a_peer_that_pauses_gets_its_data(nodes):
    node, peer = stop_with_unsent_data(nodes, NEVER)
    time.sleep(6.5)
    assert len(read_to_end(peer)) == 32 * MIB
    node.wait().expect(0)


def test_data_that_is_left_unsent_is_counted(nodes):
    node, peer = stop_with_unsent_data(nodes, 2)
    left = re.search(r"(\d+) bytes were not sent, on 1 sockets", node.wait().expect(1).stdout)[1]
    assert len(read_to_end(peer)) + int(left) == 32 * MIB


def test_exit_in_a_service_loses_no_log_line(nodes):
    puppets = Puppets(nodes, thread=1)
    puppets.tell("exit 1000 3")
    assert puppets.node.wait().expect(3).stdout.count("] line ") == 1000


def test_a_daemon_stops_and_removes_its_pid_file(nodes):
    pid_file = nodes.folder / "pid"
    start(nodes, bootstrap="puppet polite", daemon=pid_file, logger="log").wait().expect(0)
    nodes.callback(kill_daemon, pid_file)
    os.kill(int(pid_file.read_text()), SIGTERM)
    eventually(lambda: not pid_file.exists(), "the pid file is removed")
    assert "] saved\n" in nodes.read("log")


def start_as_pid_1(nodes):
    """Also returns the pid that the node has for us."""
    require_pid_namespaces()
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
