"""Every ending ends on time, whatever is blocked."""

import fcntl
import os
from signal import SIGSEGV, SIGTERM

import pytest
from puppets import Puppets

from testkit.process import eventually

pytestmark = pytest.mark.native

# Far less than the default stop_timeout.
PROMPTLY = 15
FLOOD = "log 20000"


@pytest.mark.parametrize(
    ("orders", "ending", "settings", "status"),
    [
        ([], SIGTERM, {}, -SIGTERM),
        (["command ONSTOP"], SIGTERM, {"stop_timeout": 1}, 1),
        (["command LAUNCH puppet polite"], SIGTERM, {"stop_timeout": 1}, 1),
        ([], "command ABORT", {"stop_timeout": 1}, 0),
        ([], "exit 0 3", {"stop_timeout": 1}, 3),
        ([], "crash 0 segv", {}, -SIGSEGV),
    ],
    ids=["signal", "failed stop", "stop", "abort", "exit", "crash"],
)
def test_stdout_and_stderr_share_a_pipe_that_nobody_reads(nodes, orders, ending, settings, status):
    """cloudwu/skynet#2041"""
    os.mkfifo(nodes.folder / "pipe")
    pipe = os.open(nodes.folder / "pipe", os.O_RDWR | os.O_NONBLOCK)
    nodes.callback(os.close, pipe)
    # The puppets answer on descriptor 3.
    redirect = ["sh", "-c", 'ulimit -c 0; exec "$@" 3>&1 >pipe 2>&1', "sh"]
    puppets = Puppets(nodes, redirect, answers=3, **settings)
    for order in [*orders, FLOOD]:
        puppets.ask(order)

    def is_full():
        try:
            os.write(pipe, b"x" * 4096)
        except BlockingIOError:
            return True

    eventually(is_full, "the pipe is full")
    puppets.signal(ending) if ending == SIGTERM else puppets.tell(ending)
    assert puppets.node.wait_for_status(PROMPTLY) == status


def test_an_exit_handler_that_never_returns(nodes):
    puppets = Puppets(nodes, stop_timeout=1)
    puppets.ask("block-exit")
    puppets.tell("command ABORT")
    puppets.node.wait(PROMPTLY).expect(0)


def test_a_trace_file_that_takes_nothing(nodes):
    os.mkfifo(nodes.folder / "pipe")
    pipe = os.open(nodes.folder / "pipe", os.O_RDWR)
    nodes.callback(os.close, pipe)
    os.write(pipe, b"x" * fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ))
    puppets = Puppets(nodes, stop_timeout=1)
    puppets.launch("puppet polite")
    puppets.command("TRACE 3600 pipe")
    puppets.signal(SIGTERM)
    puppets.node.wait(PROMPTLY).expect(1, stdout="The trace's file is not finished")
