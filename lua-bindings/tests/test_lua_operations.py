"""What docs/operations.md promises, from the tree's unmodified Lua layer. Only our core has it."""

import json
import re
import resource
import signal
from contextlib import closing
from http.client import HTTPConnection

import pytest
from workspace import Workspace


@pytest.fixture
def workspace(cores):
    with Workspace(cores.swapped()) as workspace:
        yield workspace


@pytest.mark.parametrize("feature", ["milliseconds", "fast_forward"])
def test_fine_time(workspace, feature):
    node = workspace.start_service("fine_time", feature=feature, fastforward=True)
    result, cause = node.wait_for(r"scenario (passed|failed|skipped):? ?(.*)").groups()
    if result == "skipped":
        pytest.skip(cause)
    assert result == "passed", cause


def start_operated(workspace):
    """Also returns the address of the service that is stuck."""
    node = workspace.start_service("operated", stall_threshold=1, metrics=workspace.ports[8001])
    report = r"stall: (:\w+) \(snlua operated stuck hunter2\) has been in .*\(type 1, .*, blocked$"
    return node, node.wait_for(report)[1]


def test_stall_and_metrics(workspace):
    _, stuck = start_operated(workspace)
    with closing(HTTPConnection(workspace.address(8001), timeout=60)) as client:
        client.request("GET", "/metrics")
        page = client.getresponse().read().decode()
    assert 'skynet_services{kind="snlua operated"} 2\n' in page, page
    assert f'{{kind="snlua operated",service="{stuck}",state="blocked"}}' in page, page
    assert "hunter2" not in page
    lua_bytes = float(re.search(r'lua_memory_bytes{kind="snlua operated"} (.*)', page)[1])
    assert 40_000 < lua_bytes < 400_000


def test_stop_and_trace(workspace):
    node, stuck = start_operated(workspace)
    node.write("\n")
    node.wait_for(f"stall ended: {stuck} ")
    node.process.send_signal(signal.SIGTERM)
    node.wait_for(r"(?s)\] told to stop$.*\] saved$")
    assert node.wait().status == 0, node.stdout
    events = json.loads(workspace.read("trace.json"))["traceEvents"]
    longest = max(events, key=lambda event: event.get("dur", 0))
    assert (longest["name"], longest["args"]["service"]) == ("snlua operated", stuck), longest


def test_crash(workspace):
    node, _ = start_operated(workspace)
    resource.prlimit(node.process.pid, resource.RLIMIT_CORE, (0, 0))
    node.process.send_signal(signal.SIGABRT)
    node.wait_for(r"(?s)crash: SIGABRT .*crash: backtrace:")
    assert node.wait().status == -signal.SIGABRT
