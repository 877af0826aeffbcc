"""What docs/operations.md promises, from the tree's unmodified Lua layer. Only our core has it."""

from __future__ import annotations

import json
import resource
import signal
from contextlib import closing
from functools import partial
from http.client import HTTPConnection

from cores import Cores
from workspace import Workspace

from testkit import Node, Skip


def on_our_core(cores: Cores) -> Workspace:
    if cores.ours.tree == cores.stock.tree:
        raise Skip("the C core has none of this")
    return Workspace(cores.ours)


def fine_time(feature: str, cores: Cores) -> None:
    with on_our_core(cores) as workspace:
        node = workspace.start("fine_time", feature=feature, fastforward=True)
        result, cause = node.wait_for(r"scenario (passed|failed|skipped):? ?(.*)").groups()
        if result == "skipped":
            raise Skip(cause)
        assert result == "passed", cause


def start_operated(workspace: Workspace) -> tuple[Node, str]:
    """Also returns the address of the service that is stuck."""
    node = workspace.start("operated", stall_threshold=1, metrics=workspace.ports[8001])
    report = r"stall: (:\w+) \(snlua operated stuck hunter2\) has been in .*\(type 1, .*, blocked$"
    return node, node.wait_for(report)[1]


def stall_and_metrics(cores: Cores) -> None:
    with on_our_core(cores) as workspace:
        _, stuck = start_operated(workspace)
        with closing(HTTPConnection(workspace.address(8001), timeout=60)) as client:
            client.request("GET", "/metrics")
            page = client.getresponse().read().decode()
        assert 'skynet_services{kind="snlua operated"} 2\n' in page, page
        assert f'{{kind="snlua operated",service="{stuck}",state="blocked"}}' in page, page
        assert "hunter2" not in page


def stop_and_trace(cores: Cores) -> None:
    with on_our_core(cores) as workspace:
        node, stuck = start_operated(workspace)
        node.process.stdin.write(b"\n")
        node.process.stdin.flush()
        node.wait_for(f"stall ended: {stuck} ")
        node.process.send_signal(signal.SIGTERM)
        node.wait_for(r"(?s)\] told to stop$.*\] saved$")
        assert node.wait().status == 0, node.stdout
        events = json.loads((workspace.path / "trace.json").read_text())["traceEvents"]
        longest = max(events, key=lambda event: event.get("dur", 0))
        assert (longest["name"], longest["args"]["service"]) == ("snlua operated", stuck), longest


def crash(cores: Cores) -> None:
    with on_our_core(cores) as workspace:
        node, _ = start_operated(workspace)
        resource.prlimit(node.process.pid, resource.RLIMIT_CORE, (0, 0))
        node.process.send_signal(signal.SIGABRT)
        node.wait_for(r"(?s)crash: SIGABRT .*crash: backtrace:")
        assert node.wait().status == -signal.SIGABRT


CASES = {
    "operations/milliseconds": partial(fine_time, "milliseconds"),
    "operations/fast_forward": partial(fine_time, "fast_forward"),
    **{f"operations/{case.__name__}": case for case in (stall_and_metrics, stop_and_trace, crash)},
}
