"""Cases that are judged from outside the process. The node's side is cases/process.c."""

from __future__ import annotations

import codecs
import os
import re
import resource
import signal
import socket
import sys
from collections.abc import Iterator, Sequence
from functools import partial

from rig import CASES_DIR, SCRIPTED, Case, Rig, Settings, expect

import testkit

INHERITED = 5_000
INHERIT_AND_RUN = f"""
import os, resource, sys
hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, {2 * INHERITED}), hard))
for _ in range({INHERITED}):
    os.set_inheritable(os.open(os.devnull, os.O_RDONLY), True)
os.execvp(sys.argv[1], sys.argv[1:])
"""
# Each kind of descriptor that the core keeps, as /proc/self/fd names it.
CORE_DESCRIPTORS = {
    "the_poller": "[eventpoll]",
    "the_timer": "[timerfd]",
    "the_wake_up": "[eventfd]",
    "the_signal_pipe": "pipe:",
    "everything": ":",
}


def run(rig: Rig, settings: Settings) -> testkit.Outcome:
    rig.install("process")
    return rig.run({"bootstrap": "greeter", **settings})


def bootstrap_gets_all_its_words(rig: Rig) -> None:
    """cloudwu/skynet#1377"""
    expect(run(rig, {"bootstrap": "greeter one two three"}), 0, stdout="hello <one two three>")


def byte_order_mark_changes_nothing(rig: Rig) -> None:
    clean = run(rig, {})
    config = rig.folder / "config"
    config.write_bytes(codecs.BOM_UTF8 + config.read_bytes())
    with rig.start() as node:
        expect(node.wait(), clean.status, stdout="hello <>")


def setting_out_of_range_is_named(key: str, value: int, rig: Rig) -> None:
    """cloudwu/skynet#2115"""
    expect(run(rig, {key: value}), 1, stderr=f"Invalid {key} {value} ")


def failing_logger_says_why(rig: Rig) -> None:
    """cloudwu/skynet#457, cloudwu/skynet#909"""
    expect(run(rig, {"logservice": "broken"}), 1, stderr="(?s)syntax error.*Can't launch broken")


def logger_that_exits_leaves_its_lines_on_stderr(rig: Rig) -> None:
    """A Lua logger loads its file in its first message. cloudwu/skynet#457"""
    expect(run(rig, {"logservice": "broken", "logger": "later"}), 0, stderr="syntax error")


def log_file_that_cannot_be_opened_is_named(rig: Rig) -> None:
    expect(run(rig, {"logger": "absent/log"}), 1, stderr="absent/log : No such file")


def daemon_reports_a_failed_start(rig: Rig) -> None:
    """cloudwu/skynet#590"""
    expect(run(rig, {"daemon": "pid", "bootstrap": "absent"}), 1, stderr="absent.so")


def check_daemon_owns_its_pidfile(rig: Rig, prefix: Sequence[str] = ()) -> None:
    rig.install("process")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(testkit.node.DEFAULT_TIMEOUT)
        port = server.getsockname()[1]
        rig.configure({**SCRIPTED, "case": "report_pidfile", "daemon": "pid", "port": port})
        with rig.start(prefix) as starter:
            expect(starter.wait(), 0)
            with server.accept()[0] as daemon, daemon.makefile() as report:
                pid, contents = report.read().split(" ", 1)
    assert contents == f"{pid}\n", f"the pid file of {pid} held {contents!r}"


def unlocked_pidfile_is_taken_over_and_truncated(rig: Rig) -> None:
    """The pid in it is alive: it is ours. cloudwu/skynet#901"""
    (rig.folder / "pid").write_text(f"{os.getpid()}\nand the tail of a longer file\n")
    check_daemon_owns_its_pidfile(rig)


def daemon_starts_with_standard_descriptors_closed(rig: Rig) -> None:
    check_daemon_owns_its_pidfile(rig, ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"])


def full_disk_is_reported_once_and_the_log_recovers(rig: Rig) -> None:
    log = rig.folder / "log"
    log.symlink_to("/dev/full")
    outcome = run(rig, {"bootstrap": "actor script", "case": "log_to_full_disk", "logger": "log"})
    expect(outcome, 0, stdout="finished")
    assert outcome.stderr.count("No space left on device") == 1, outcome.stderr
    assert not log.is_symlink() and "room again" in log.read_text()


def thousands_of_inherited_descriptors_do_no_harm(rig: Rig) -> None:
    rig.need_native_speed()
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 2 * INHERITED:
        raise testkit.Skip("the hard limit on descriptors is too low")
    rig.install("process")
    rig.configure({**SCRIPTED, "case": "echo_once"})
    with rig.start(prefix=[sys.executable, "-c", INHERIT_AND_RUN]) as node:
        port, next_fd = map(int, node.wait_for(r"^port (\d+), next descriptor (\d+)$").groups())
        assert next_fd > INHERITED
        with socket.create_connection(("127.0.0.1", port), testkit.node.DEFAULT_TIMEOUT) as peer:
            peer.sendall(b"!")
            assert peer.recv(1) == b"!"
        expect(node.wait(), 0, stdout="finished")


def closing_a_core_descriptor_is_fatal(kind: str, rig: Rig) -> None:
    """SIGABRT is what dumps core. The timer's is a true panic. cloudwu/skynet#624"""
    outcome = run(rig, {**SCRIPTED, "case": "close_core_descriptors", "kind": kind})
    expect(outcome, -signal.SIGABRT, stderr="closed by other code|close a descriptor")


def every_function_that_takes_a_pointer_is_tried_with_null(_rig: Rig) -> None:
    headers = "".join(path.read_text() for path in (testkit.ROOT / "include").glob("*.h"))
    prototype = r"^(?!typedef|static)\w[\w *]*?(\w+)\([^;(){]*\*[^;(){]*\);"
    declared = set(re.findall(prototype, headers, re.MULTILINE))
    tried = set(re.findall(r"(\w+)\(", (CASES_DIR / "arguments.c").read_text()))
    assert "skynet_send" in declared, "the headers were not understood"
    assert declared <= tried, f"arguments.c does not call {sorted(declared - tried)}"


def cases() -> Iterator[Case]:
    for case in (
        bootstrap_gets_all_its_words,
        byte_order_mark_changes_nothing,
        failing_logger_says_why,
        logger_that_exits_leaves_its_lines_on_stderr,
        log_file_that_cannot_be_opened_is_named,
        daemon_reports_a_failed_start,
        daemon_starts_with_standard_descriptors_closed,
        unlocked_pidfile_is_taken_over_and_truncated,
        full_disk_is_reported_once_and_the_log_recovers,
        thousands_of_inherited_descriptors_do_no_harm,
        every_function_that_takes_a_pointer_is_tried_with_null,
    ):
        yield Case(f"process/{case.__name__}", case)
    out_of_range = [("thread", value) for value in (0, -1, 1025, 1_000_000)]
    out_of_range += [("socket_receive_limit", 0), ("socket_send_limit", 0), ("stop_timeout", 0)]
    for key, value in out_of_range:
        check = partial(setting_out_of_range_is_named, key, value)
        yield Case(f"process/{key}_{value}_is_refused", check)
    for name, kind in CORE_DESCRIPTORS.items():
        check = partial(closing_a_core_descriptor_is_fatal, kind)
        yield Case(f"process/closing_{name}_is_fatal", check)
