"""Reports on a fatal signal."""

from __future__ import annotations

import os
import re
from signal import SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, Signals

from rig import expect
from stage import SENDER, eventually

from testkit import Node, Skip

QUEUED_LINES = 300


def core_limit(limit: str) -> list[str]:
    return ["sh", "-c", f'ulimit -c {limit} && exec "$@"', "sh"]


NO_CORE = core_limit("0")


def expect_report(stage, how: str, number: Signals) -> None:
    # With one worker, the logger cannot read what the crashing callback logs.
    troupe = stage.troupe(NO_CORE, thread=1, logger="log")
    service = troupe.launch("puppet room 7")
    session = troupe.tell(f"crash {QUEUED_LINES} {how}", service)
    outcome = troupe.node.wait()
    expect(outcome, -number)
    message = f"a message from {SENDER} (type 0, session {session})"
    for text in (outcome.stderr, (stage.folder / "log").read_text()):
        assert f"crash: {number.name} in {service} (puppet room 7), in {message}\n" in text, text
        lines = re.findall(rf"^\[{service}\] line (\d+)$", text, re.M)
        assert lines == [str(line) for line in range(QUEUED_LINES)], text
        assert f"(crash_by_{how}+" in text.partition("crash: backtrace:\n")[2], text


def test_a_null_pointer(stage):
    expect_report(stage, "segv", SIGSEGV)


def test_an_abort(stage):
    expect_report(stage, "abort", SIGABRT)


def test_a_stack_overflow(stage):
    expect_report(stage, "overflow", SIGSEGV)


def test_no_log_line_is_lost_or_doubled_while_the_logger_runs(stage):
    lines = 20_000
    troupe = stage.troupe(NO_CORE, logger="log")
    troupe.tell(f"crash {lines} segv")
    expect(troupe.node.wait(), -SIGSEGV)
    found = re.findall(r"\] line (\d+)$", (stage.folder / "log").read_text(), re.M)
    assert found == [str(line) for line in range(lines)], f"{len(found)} of {lines} lines"


def test_a_crash_on_a_modules_own_thread_blames_no_service(stage):
    troupe = stage.troupe(NO_CORE)
    troupe.tell("crash 0 thread")
    report = r"(?s)crash: SIGSEGV outside any callback\n.*crash_by_segv"
    expect(troupe.node.wait(), -SIGSEGV, stderr=report)


def test_a_crash_in_init_names_the_service_that_was_starting(stage):
    report = r"crash: inside the _init or _release of :\w+ \(puppet crash\)\n"
    expect(stage.start(NO_CORE, bootstrap="puppet crash").wait(), -SIGSEGV, stderr=report)
    troupe = stage.troupe(NO_CORE)
    troupe.tell("command LAUNCH puppet crash")
    expect(troupe.node.wait(), -SIGSEGV, stderr=report)


def test_a_fatal_signal_from_outside(stage):
    for number in (SIGABRT, SIGBUS, SIGFPE, SIGILL):
        troupe = stage.troupe(NO_CORE)
        troupe.signal(number)
        expect(troupe.node.wait(), -number, stderr=f"crash: {number.name} ")


def dumps_core(node: Node) -> bool:
    flags = os.WEXITED | os.WNOHANG | os.WNOWAIT
    ending = eventually(lambda: os.waitid(os.P_PID, node.process.pid, flags), "the process ends")
    return ending.si_code == os.CLD_DUMPED


def test_the_core_is_dumped(stage):
    with_core = core_limit("unlimited")
    with Node([*with_core, "sh", "-c", "kill -SEGV $$"], stage.folder) as control:
        if not dumps_core(control):
            raise Skip("this machine dumps no cores")
    troupe = stage.troupe(with_core, thread=1)
    troupe.tell("crash 0 segv")
    assert dumps_core(troupe.node)
    expect(troupe.node.wait(), -SIGSEGV, stderr="crash: backtrace")
