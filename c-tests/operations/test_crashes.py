"""Reports on a fatal signal."""

import os
import re
from signal import SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV

import pytest
from puppets import SENDER, Puppets, start

from testkit.process import eventually

pytestmark = pytest.mark.native

QUEUED_LINES = 300


def core_limit(limit):
    return ["sh", "-c", f'ulimit -c {limit} && exec "$@"', "sh"]


NO_CORE = core_limit("0")


@pytest.mark.parametrize(
    ("how", "number"), [("segv", SIGSEGV), ("abort", SIGABRT), ("overflow", SIGSEGV)]
)
def test_the_report(nodes, how, number):
    # With one worker, the logger cannot read what the crashing callback logs.
    puppets = Puppets(nodes, NO_CORE, thread=1, logger="log")
    service = puppets.launch("puppet room 7")
    session = puppets.tell(f"crash {QUEUED_LINES} {how}", service)
    outcome = puppets.node.wait()
    outcome.expect(-number)
    message = f"a message from {SENDER} (type 0, session {session})"
    for text in (outcome.stderr, nodes.read("log")):
        assert f"crash: {number.name} in {service} (puppet room 7), in {message}\n" in text, text
        lines = re.findall(rf"^\[{service}\] line (\d+)$", text, re.M)
        assert lines == [str(line) for line in range(QUEUED_LINES)], text
        assert f"(crash_by_{how}+" in text.partition("crash: backtrace:\n")[2], text


def test_no_log_line_is_lost_or_doubled_while_the_logger_runs(nodes):
    lines = 20_000
    puppets = Puppets(nodes, NO_CORE, logger="log")
    puppets.tell(f"crash {lines} segv")
    puppets.node.wait().expect(-SIGSEGV)
    found = re.findall(r"\] line (\d+)$", nodes.read("log"), re.M)
    assert found == [str(line) for line in range(lines)], f"{len(found)} of {lines} lines"


def test_a_crash_on_a_modules_own_thread_blames_no_service(nodes):
    puppets = Puppets(nodes, NO_CORE)
    puppets.tell("crash 0 thread")
    report = r"(?s)crash: SIGSEGV outside any callback\n.*crash_by_segv"
    puppets.node.wait().expect(-SIGSEGV, stderr=report)


def test_a_crash_in_init_names_the_service_that_was_starting(nodes):
    report = r"crash: inside the _init or _release of :\w+ \(puppet crash\)\n"
    start(nodes, NO_CORE, bootstrap="puppet crash").wait().expect(-SIGSEGV, stderr=report)
    puppets = Puppets(nodes, NO_CORE)
    puppets.tell("command LAUNCH puppet crash")
    puppets.node.wait().expect(-SIGSEGV, stderr=report)


def test_a_fatal_signal_from_outside(nodes):
    for number in (SIGABRT, SIGBUS, SIGFPE, SIGILL):
        puppets = Puppets(nodes, NO_CORE)
        puppets.signal(number)
        puppets.node.wait().expect(-number, stderr=f"crash: {number.name} ")


def dumps_core(node):
    flags = os.WEXITED | os.WNOHANG | os.WNOWAIT
    ending = eventually(lambda: os.waitid(os.P_PID, node.process.pid, flags), "the process ends")
    return ending.si_code == os.CLD_DUMPED


def test_the_core_is_dumped(nodes):
    with_core = core_limit("unlimited")
    if not dumps_core(nodes.spawn([*with_core, "sh", "-c", "kill -SEGV $$"])):
        pytest.skip("this machine dumps no cores")
    puppets = Puppets(nodes, with_core, thread=1)
    puppets.tell("crash 0 segv")
    assert dumps_core(puppets.node)
    puppets.node.wait().expect(-SIGSEGV, stderr="crash: backtrace")
