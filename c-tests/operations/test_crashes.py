"""Reports on a fatal signal."""

import os
import re
import shutil
from pathlib import Path
from signal import SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV

import pytest
from puppets import AS_PID_1, SENDER, Puppets, require_pid_namespaces, start

from testkit.compiler import cc
from testkit.process import eventually, output_of

pytestmark = pytest.mark.native

QUEUED_LINES = 300


def core_limit(limit):
    return ["sh", "-c", f'ulimit -Sc {limit} && exec "$@"', "sh"]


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
    cause = "sent by process" if how == "abort" else "at address 0x"
    assert outcome.stderr.startswith(f"crash: {number.name}, {cause}")


def test_the_backtrace_begins_at_the_fault_and_names_static_functions(nodes):
    puppets = Puppets(nodes, NO_CORE)
    puppets.tell("crash 0 segv")
    frames = r"backtrace:\n\./\w+\.so\(crash_by_segv\+0x\w+\)\[(\w+)\]\n.*\(crash\+"
    report = (
        puppets.node.wait().expect(-SIGSEGV, stderr=r"\Acrash: SIGSEGV, at address 0x10\n").stderr
    )
    address = re.search(frames, report)[1]
    assert output_of(["addr2line", "-fe", "puppet.so", address], nodes.folder).startswith(
        "crash_by_segv"
    )
    assert "(skynet::" in report, "the core's own frames have no names"


def test_a_file_that_has_been_replaced_gives_no_wrong_names(nodes):
    puppets = Puppets(nodes, NO_CORE)
    for module in list(nodes.folder.glob("*.so")):
        module.unlink()
        module.symlink_to(nodes.core.executable)
    puppets.tell("crash 0 segv")
    puppets.node.wait().expect(-SIGSEGV, stderr=r"backtrace:\n\./\w+\.so\[0x")


def test_a_jump_to_nowhere(nodes):
    puppets = Puppets(nodes, NO_CORE, thread=1)
    puppets.tell("crash 1 call")
    frames = r"backtrace:\n\[0x10\]\n.*\(crash_by_call\+.*\n.*\(crash\+"
    puppets.node.wait().expect(-SIGSEGV, stderr=rf"{frames}(?s:.*)\] line 0\n")


@pytest.mark.parametrize("how", ["without-descriptors", "without-memory", "during-dlopen"])
def test_the_report_is_whole_in_a_process_that_is_hard_pressed(nodes, how):
    puppets = Puppets(nodes, NO_CORE, logger="log")
    if how == "during-dlopen":
        library = Path(__file__).with_name("slow_library.c")
        cc("-shared", "-fPIC", "-o", nodes.folder / "slow_library.so", library)
    puppets.tell(f"crash 0 {how}")
    if how == "during-dlopen":
        puppets.wait_for("^loading$")
        puppets.release()
    puppets.node.wait().expect(-SIGSEGV)
    assert re.search(r"(?s)backtrace:\n\S+\(crash_by_segv\+.*\(skynet::", nodes.read("log"))


@pytest.mark.slow
def test_a_corrupt_heap_under_the_loggers_lock(nodes):
    if "JEMALLOC" not in nodes.core.features:
        pytest.skip("it needs JEMALLOC")
    puppets = Puppets(nodes, NO_CORE, thread=1)
    puppets.tell("crash 0 heap")
    report = r"(?s)\Acrash: SIGSEGV, at address 0x10\n.*\(puppet first\).*\(crash_by_heap\+"
    puppets.node.wait().expect(-SIGSEGV, stderr=report)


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


@pytest.mark.parametrize("pid_1", [False, True], ids=["usual", "PID 1"])
@pytest.mark.parametrize("how", ["segv", "abort", "call"])
def test_the_core_file_opens_at_the_fault(nodes, how, pid_1):
    """cloudwu/skynet#2117"""
    with_core = core_limit("unlimited")
    if not dumps_core(nodes.spawn([*with_core, "sh", "-c", "kill -SEGV $$"])):
        pytest.skip("this machine dumps no cores")
    if not shutil.which("gdb") or not (files := list(nodes.folder.glob("core*"))):
        pytest.skip("it needs gdb, and core files in the working folder")
    files[0].unlink()
    if pid_1:
        require_pid_namespaces()
    puppets = Puppets(nodes, [*NO_CORE, *(AS_PID_1 if pid_1 else []), *with_core], thread=1)
    puppets.tell(f"crash 0 {how}")
    assert "crash: backtrace" in puppets.node.wait().stderr
    (core,) = nodes.folder.glob("core*")
    commands = ["-ex", "bt", "-ex", "print $_siginfo._sifields._sigfault.si_addr"]
    shown = output_of(
        ["gdb", "-nx", "-batch", *commands, nodes.core.executable, core], nodes.folder
    )
    assert f"crash_by_{how}" in shown and "signal handler" not in shown
    assert how != "call" or re.search(r"(?m)^#0 +0x0+10 ", shown)
    assert how != "segv" or re.search(r"(?ms)^#0 [^\n]*crash_by_segv.*\) 0x10$", shown)
