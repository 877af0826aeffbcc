"""Cases that are judged from outside the process. The node's side is cases/process.c."""

import codecs
import os
import re
import resource
import signal
import sys
from pathlib import Path

import pytest

from testkit import loopback
from testkit.compiler import INCLUDE
from testkit.harness import SCRIPTED

CASES = Path(__file__).with_name("cases")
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


@pytest.fixture
def nodes(nodes):
    nodes.install(CASES / "process.c")
    nodes.settings["bootstrap"] = "greeter"
    return nodes


def test_bootstrap_gets_all_its_words(nodes):
    """cloudwu/skynet#1377"""
    nodes.run(bootstrap="greeter one two three").expect(0, stdout="hello <one two three>")


def test_byte_order_mark_changes_nothing(nodes):
    clean = nodes.run()
    config = nodes.folder / "config"
    config.write_bytes(codecs.BOM_UTF8 + config.read_bytes())
    nodes.spawn([*nodes.core.command, config]).wait().expect(clean.status, stdout="hello <>")


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *(("thread", value) for value in (0, -1, 1025, 1_000_000)),
        *((key, 0) for key in ("socket_receive_limit", "socket_send_limit", "stop_timeout")),
    ],
)
def test_setting_out_of_range_is_named(nodes, key, value):
    """cloudwu/skynet#2115"""
    nodes.run(**{key: value}).expect(1, stderr=f"Invalid {key} {value} ")


def test_failing_logger_says_why(nodes):
    """cloudwu/skynet#457, cloudwu/skynet#909"""
    nodes.run(logservice="broken").expect(1, stderr="(?s)syntax error.*Can't launch broken")


def test_logger_that_exits_leaves_its_lines_on_stderr(nodes):
    """A Lua logger loads its file in its first message. cloudwu/skynet#457"""
    nodes.run(logservice="broken", logger="later").expect(0, stderr="syntax error")


def test_log_file_that_cannot_be_opened_is_named(nodes):
    nodes.run(logger="absent/log").expect(1, stderr="absent/log : No such file")


def test_daemon_reports_a_failed_start(nodes):
    """cloudwu/skynet#590"""
    nodes.run(daemon="pid", bootstrap="absent").expect(1, stderr="absent.so")


def check_daemon_owns_its_pidfile(nodes, prefix=()):
    server, port = loopback.listen()
    nodes.enter_context(server)
    nodes.start(prefix, **SCRIPTED, case="report_pidfile", daemon="pid", port=port).wait().expect(0)
    with server.accept()[0] as daemon:
        pid, contents = loopback.read_to_end(daemon).split(b" ", 1)
    assert contents == pid + b"\n"


def test_unlocked_pidfile_is_taken_over_and_truncated(nodes):
    """The pid in it is alive: it is ours. cloudwu/skynet#901"""
    (nodes.folder / "pid").write_text(f"{os.getpid()}\nand the tail of a longer file\n")
    check_daemon_owns_its_pidfile(nodes)


def test_daemon_starts_with_standard_descriptors_closed(nodes):
    check_daemon_owns_its_pidfile(nodes, ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"])


def test_full_disk_is_reported_once_and_the_log_recovers(nodes):
    nodes.link("log", "/dev/full")
    outcome = nodes.run(bootstrap="actor script", case="log_to_full_disk", logger="log")
    assert outcome.expect(0, stdout="finished").stderr.count("No space left on device") == 1
    assert not (nodes.folder / "log").is_symlink() and "room again" in nodes.read("log")


@pytest.mark.native
def test_thousands_of_inherited_descriptors_do_no_harm(nodes):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 2 * INHERITED:
        pytest.skip("the hard limit on descriptors is too low")
    node = nodes.start([sys.executable, "-c", INHERIT_AND_RUN], **SCRIPTED, case="echo_once")
    port, next_fd = map(int, node.wait_for(r"^port (\d+), next descriptor (\d+)$").groups())
    assert next_fd > INHERITED
    with loopback.connect(port) as peer:
        peer.sendall(b"!")
        assert peer.recv(1) == b"!"
    node.wait().expect(0, stdout="finished")


@pytest.mark.slow
@pytest.mark.parametrize("kind", CORE_DESCRIPTORS.values(), ids=CORE_DESCRIPTORS)
def test_closing_a_core_descriptor_is_fatal(nodes, kind):
    """SIGABRT is what dumps core. The timer's is a true panic. cloudwu/skynet#624"""
    outcome = nodes.run(**SCRIPTED, case="close_core_descriptors", kind=kind)
    outcome.expect(-signal.SIGABRT, stderr="closed by other code|close a descriptor")


def test_every_function_that_takes_a_pointer_is_tried_with_null():
    headers = "".join(path.read_text() for path in INCLUDE.glob("*.h"))
    prototype = r"^(?!typedef|static)\w[\w *]*?(\w+)\([^;(){]*\*[^;(){]*\);"
    declared = set(re.findall(prototype, headers, re.MULTILINE))
    assert "skynet_send" in declared, "the headers were not understood"
    assert declared <= set(re.findall(r"(\w+)\(", (CASES / "arguments.c").read_text()))
