"""The tree's own self-contained tests. None of them ends the node or has an exit status."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from clients import await_listener, connect, eventually, is_answered, read_until
from cores import Core, on_each_core, on_each_layer
from transcript import PEER_PORT, Mask, await_signals, by_service, repeated, without_bootstrap
from workspace import Workspace

from testkit import Skip, has_ipv6_loopback

# The bootstrap service exits once the test's start function has returned.
STARTED = "KILL self"
EXITED = repeated("KILL self", 2)
TRAILING_TIME: Mask = (r"\t[\d.e+-]+$", "\tTIME")


@dataclass(frozen=True)
class TreeTest:
    """`signals` show that the test succeeded, and that each of its services has finished."""

    signals: Sequence[str]
    masks: Sequence[Mask] = ()
    # False where the order of a service's lines follows table order or the machine's load.
    ordered: bool = True


TESTS = {
    "testendless": TreeTest(
        [*(repeated("Cost time", count) for count in range(1, 11)), r"Cost time = \t[1-9]"],
        [TRAILING_TIME],
    ),
    "testcoroutine": TreeTest([r"main thread\t3$", r"status thread\tnil$"], [TRAILING_TIME], False),
    "testtimer": TreeTest(
        [repeated("BREAK$", 5), "Hello World", EXITED],
        [(r"^(test sleep\t\d+|\d+)\t\d+$", r"\1\tTIME"), (r"TIMER \d+", "TIMER TIME")],
        False,
    ),
    "testqueue": TreeTest([r"\] 20\thello$", r"queue=\tfalse\t100$"], ordered=False),
    "testoverload": TreeTest(
        [r"May overload, message queue length = \d+", "overload test 20", "for loop begin"],
        # That loop takes half a minute on old Lua, and the stat scenario covers what it shows.
        [("^for loop end", "")],
    ),
    "testecho": TreeTest([repeated(r"qps = \t\d", 2)], [TRAILING_TIME]),
    "testtimeout": TreeTest(
        [r"\] false$[\s\S]*\] true$[\s\S]*\] 4 \d+$"], [(r"^([1-4]) \d+$", r"\1 TIME")]
    ),
    "testselect": TreeTest(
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
    "testtobeclosed": TreeTest([r"closemeta:dispatch_wait", EXITED], ordered=False),
    "testping": TreeTest(
        [r"\] foobar$", r"fix\t101\thello", "ping server exit:\texit"],
        [(r"time:[\d.]+", "time:TIME")],
        False,
    ),
    "testresponse": TreeTest([r"\] 5\tend\t\d+"], [TRAILING_TIME], False),
    "time": TreeTest([r"in 1\t[\s\S]*in 4\t[\s\S]*in 100\t"], [TRAILING_TIME, (r"^\d+$", "TIME")]),
    "testdeadcall": TreeTest(
        [r"\] false\t.*call failed", r"\] return\t"], [(r"^(====>\t\d+)\t\d+", r"\1\tSOURCE")]
    ),
    "testterm": TreeTest(["unblock the unexisted service call"]),
    "testdatacenter": TreeTest([r"1>\tworld", r"1>\tbingo"], ordered=False),
    "testdatasheet": TreeTest([r"\[2\.c\]\t1\t5", repeated(r"\[3\]\t", 3)], ordered=False),
    "testsharetable": TreeTest([r"hello world\ttrue", STARTED], ordered=False),
    "testsm": TreeTest([r"s=\tworld"]),
    "teststm": TreeTest(
        [r"read:\ttrue\thello world\t1", repeated("read:", 11), r"write\t5"],
        # Which read sees which write is a matter of timing.
        [(r"^read:\t(false|true\thello world).*", "read: LATER")],
    ),
    "testservice": TreeTest([r"db10\t19\t20"]),
    "testmulticast": TreeTest([repeated("<===.*Hello World", 10)]),
    "testmemlimit": TreeTest(
        [r"Set memory limit to 1\.00 M", r"\] \d+ (nil|not enough memory)$", EXITED],
        # Whether memory also runs out during the exit depends on when Lua collects.
        [(r"^init service failed: not enough memory", "")],
    ),
    "testcrypt": TreeTest([EXITED]),
    "testsha": TreeTest([EXITED]),
    "testbson": TreeTest([r"\] o\.hello\tnumber\t1"], ordered=False),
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


def require_test(core: Core, name: str) -> None:
    is_folder = (core.tree / "test" / name).is_dir()
    core.require(f"test/{name}/init.lua" if is_folder else f"test/{name}.lua")


def across_layers(log: str, masks: Sequence[Mask] = (), *, ordered: bool = True) -> list[str]:
    """Like `by_service`, but leaves out what shows how a Lua layer is made inside."""
    return by_service(without_bootstrap(log), [*LAYER_INTERNALS, *masks], ordered=ordered)


def observe_test(core: Core, name: str, transcribe=by_service) -> list[str]:
    require_test(core, name)
    test = TESTS[name]
    with Workspace(core) as workspace:
        node = workspace.start(name)
        await_signals(node, test.signals)
        return transcribe(node.stdout, test.masks, ordered=test.ordered)


def observe_udp(core: Core, transcribe=by_service) -> list[str]:
    families = 2 if core.mentions("test/testudp.lua", "::1") else 1
    if families == 2 and not has_ipv6_loopback():
        raise Skip("this machine has no IPv6 loopback")
    with Workspace(core) as workspace:
        node = workspace.start("testudp")
        await_signals(node, [repeated("client.*OK hello", 20 * families)])
        return transcribe(node.stdout, [PEER_PORT], ordered=False)


def observe_socket(core: Core, transcribe=by_service) -> list[str]:
    with Workspace(core) as workspace:
        node = workspace.start("testsocket")
        await_listener(workspace.ports[8001])
        with connect(workspace.ports[8001]) as connection:
            greeting = read_until(connection, b"\n")
            # Old releases greet before the agent has the socket, and drop what arrives in between.
            eventually(lambda: is_answered(connection, b"echo me\n"), "no echo")
            echo = read_until(connection, b"\n").splitlines()[0]
        await_signals(node, [repeated("KILL self", 2)])
        masks = [PEER_PORT, (r"^socket: drop package.*", "")]
        return [repr(greeting), repr(echo), *transcribe(node.stdout, masks)]


def observe_dead_loop(core: Core) -> list[str]:
    """The test prints nothing. It passes if another test still gets through on the only worker."""
    with Workspace(core) as workspace:
        node = workspace.start("launch_each", services="testdeadloop testsm", thread=1)
        await_signals(node, TESTS["testsm"].signals)
        return by_service(node.stdout)


CASES = {
    **{
        f"tree/{name}": on_each_core(lambda core, name=name: observe_test(core, name))
        for name in TESTS
    },
    "tree/testudp": on_each_core(observe_udp),
    "tree/testsocket": on_each_core(observe_socket),
    "tree/testdeadloop": on_each_core(observe_dead_loop),
}
BUILT_IN_CASES = {
    f"built-in/tree/{name}": on_each_layer(partial(observe, transcribe=across_layers))
    for name, observe in {
        **{name: partial(observe_test, name=name) for name in WITHIN_BUILT_IN_API},
        "testudp": observe_udp,
        "testsocket": observe_socket,
    }.items()
}
