"""The tree's own self-contained tests. None of them ends the node or has an exit status."""

import select
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import pytest
from transcript import PEER_PORT, Mask, await_signals, by_service, repeated, without_bootstrap
from workspace import compare, follows_master, on_each_core

from testkit.loopback import connect, has_ipv6, read_until
from testkit.process import eventually

# The bootstrap service exits once the test's start function has returned.
STARTED = "KILL self"
EXITED = repeated("KILL self", 2)
TRAILING_TIME: Mask = (r"\t[\d.e+-]+$", "\tTIME")


@dataclass(frozen=True)
class Program:
    """`signals` show that the test succeeded, and that each of its services has finished."""

    signals: Sequence[str]
    masks: Sequence[Mask] = ()
    # False where the order of a service's lines follows table order or the machine's load.
    ordered: bool = True


TESTS = {
    "testendless": Program(
        [*(repeated("Cost time", count) for count in range(1, 11)), r"Cost time = \t[1-9]"],
        [TRAILING_TIME],
    ),
    "testcoroutine": Program([r"main thread\t3$", r"status thread\tnil$"], [TRAILING_TIME], False),
    "testtimer": Program(
        [repeated("BREAK$", 5), "Hello World", EXITED],
        [(r"^(test sleep\t\d+|\d+)\t\d+$", r"\1\tTIME"), (r"TIMER \d+", "TIMER TIME")],
        False,
    ),
    "testqueue": Program([r"\] 20\thello$", r"queue=\tfalse\t100$"], ordered=False),
    "testoverload": Program(
        [r"May overload, message queue length = \d+", "overload test 20", "for loop begin"],
        # That loop takes half a minute on old Lua, and the stat scenario covers what it shows.
        [("^for loop end", "")],
    ),
    "testecho": Program([repeated(r"qps = \t\d", 2)], [TRAILING_TIME]),
    "testtimeout": Program(
        [r"\] false$[\s\S]*\] true$[\s\S]*\] 4 \d+$"], [(r"^([1-4]) \d+$", r"\1 TIME")]
    ),
    "testselect": Program(
        [
            repeated(r"RESP SLEEP \d$", 6),
            r"token<1>[\s\S]*token<2>",
            "Timeout : true",
            repeated("ping in CALL", 2),
        ],
        # The later replies race with the test's own timeout.
        [(r"^RESP SLEEP \d+ token<([3-9]|10)>$", "")],
        False,
    ),
    # The coroutine that exits is closed after its service's KILL line.
    "testtobeclosed": Program(
        [r"closemeta:dispatch_wait", EXITED, r"closemeta:skynet\.exit"], ordered=False
    ),
    "testping": Program(
        [r"\] foobar$", r"fix\t101\thello", "ping server exit:\texit"],
        [(r"time:[\d.]+", "time:TIME")],
        False,
    ),
    "testresponse": Program([r"\] 5\tend\t\d+"], [TRAILING_TIME], False),
    "time": Program([r"in 1\t[\s\S]*in 4\t[\s\S]*in 100\t"], [TRAILING_TIME, (r"^\d+$", "TIME")]),
    "testdeadcall": Program(
        [r"\] false\t.*call failed", r"\] return\t"], [(r"^(====>\t\d+)\t\d+", r"\1\tSOURCE")]
    ),
    "testterm": Program(["unblock the unexisted service call"]),
    "testdatacenter": Program([r"1>\tworld", r"1>\tbingo"], ordered=False),
    "testdatasheet": Program([r"\[2\.c\]\t1\t5", repeated(r"\[3\]\t", 3)], ordered=False),
    "testsharetable": Program([r"hello world\ttrue", STARTED], ordered=False),
    "testsm": Program([r"s=\tworld"]),
    "teststm": Program(
        [r"read:\ttrue\thello world\t1", repeated("read:", 11), r"write\t5"],
        # Which read sees which write is a matter of timing.
        [(r"^read:\t(false|true\thello world).*", "read: LATER")],
    ),
    "testservice": Program([r"db10\t19\t20"]),
    "testmulticast": Program([repeated("<===.*Hello World", 10)]),
    "testmemlimit": Program(
        [r"Set memory limit to 1\.00 M", r"\] \d+ (nil|not enough memory)$", EXITED],
        # Whether memory also runs out during the exit depends on when Lua collects.
        [(r"^init service failed: not enough memory", "")],
    ),
    "testcrypt": Program([EXITED]),
    "testsha": Program([EXITED]),
    "testbson": Program([r"\] o\.hello\tnumber\t1"], ordered=False),
}
WITHIN_BUILT_IN_API = (
    "testendless",
    "testtimer",
    "testoverload",
    "testecho",
    "testselect",
    "testtobeclosed",
    "testresponse",
    "time",
    "testdeadcall",
    "testterm",
    "testmemlimit",
)
LAYER_INTERNALS: Sequence[Mask] = [
    (r"^(\t.*: in .*|stack traceback:)$", ""),
    (r"(\./\S+\.lua:\d+: )+call failed", "call failed"),
    (r"\./lualib/skynet\.lua:\d+: ", ""),
    (r"^lua call \[\w+ to (\S+) : \d+", r"lua call [SOURCE to \1 : SESSION"),
    # Lua 5.4 passes nil to __close when there is no error; master's Lua 5.5 passes nothing.
    (r"^(closemeta:.*) nil$", r"\1"),
]


def across_layers(log, masks=(), *, ordered=True):
    """Like `by_service`, but leaves out what shows how a Lua layer is made inside."""
    return by_service(without_bootstrap(log), [*LAYER_INTERNALS, *masks], ordered=ordered)


def observe_test(workspace, name, transcribe=by_service):
    is_folder = (workspace.tree / "test" / name).is_dir()
    workspace.require(f"test/{name}/init.lua" if is_folder else f"test/{name}.lua")
    test = TESTS[name]
    node = workspace.start_service(name)
    await_signals(node, test.signals)
    return transcribe(node.stdout, test.masks, ordered=test.ordered)


def observe_udp(workspace, transcribe=by_service):
    families = 2 if workspace.mentions("test/testudp.lua", "::1") else 1
    if families == 2 and not has_ipv6():
        pytest.skip("this machine has no IPv6 loopback")
    node = workspace.start_service("testudp")
    await_signals(node, [repeated("client.*OK hello", 20 * families)])
    return transcribe(node.stdout, [PEER_PORT], ordered=False)


def is_answered(connection, request):
    """Sends the request, and tells whether an answer can be read soon after."""
    connection.sendall(request)
    return bool(select.select([connection], [], [], 0.5)[0])


def observe_socket(workspace, transcribe=by_service):
    node = workspace.start_service("testsocket")
    with connect(workspace.await_listener(node, 8001)) as connection:
        greeting = read_until(connection, b"\n")
        # Old releases greet before the agent has the socket, and drop what arrives in between.
        eventually(lambda: is_answered(connection, b"echo me\n"), "it echoes")
        echo = read_until(connection, b"\n").splitlines()[0]
    await_signals(node, [repeated("KILL self", 2)])
    masks = [PEER_PORT, (r"^socket: drop package.*", "")]
    return [repr(greeting), repr(echo), *transcribe(node.stdout, masks)]


@on_each_core
def test_dead_loop(workspace):
    """The test prints nothing. It passes if another test still gets through on the only worker."""
    node = workspace.start_service("launch_each", services="testdeadloop testsm", thread=1)
    await_signals(node, TESTS["testsm"].signals)
    return by_service(node.stdout)


OBSERVERS = {name: partial(observe_test, name=name) for name in TESTS}
OBSERVERS |= {"testudp": observe_udp, "testsocket": observe_socket}


@pytest.mark.slow
@pytest.mark.parametrize("name", OBSERVERS)
def test_on_each_core(cores, candidate, name):
    compare(OBSERVERS[name], [cores.c_core], [candidate])


@pytest.mark.slow
@pytest.mark.parametrize("name", [*WITHIN_BUILT_IN_API, "testudp", "testsocket"])
def test_on_each_layer(cores, core, name):
    if not follows_master(cores.c_core):
        pytest.skip("the built-in layer follows master, and this release is older")
    compare(partial(OBSERVERS[name], transcribe=across_layers), [cores.c_core], [core])
