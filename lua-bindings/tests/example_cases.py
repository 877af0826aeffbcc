"""The tree's examples, on their own configs and with their own clients."""

from __future__ import annotations

import re
import signal

from clients import await_listener, connect, read_to_end, type_line
from cores import Core, on_each_core
from transcript import PEER_PORT, apply_masks, await_signals, by_service, repeated
from workspace import Workspace

LUA = "./3rd/lua/lua"


def observe_gate(core: Core) -> list[str]:
    core.require(LUA)
    with Workspace(core) as workspace:
        node = workspace.start_example("config")
        node.wait_for("Watchdog listen on")
        client = workspace.run(LUA, "examples/client.lua")
        await_signals(client, ["Welcome to skynet", r"RESPONSE\t2"])
        type_line(client, "hello")
        await_signals(client, [r"result\tworld", r"REQUEST\theartbeat"])
        type_line(client, "quit")
        client.wait_for("Server closed")
        # The stock console reads standard input, which is a bound descriptor.
        type_line(node, "testsha")
        await_signals(node, [r"get\thello", "LAUNCH snlua testsha"])
        # Heartbeats come on a timer, and replies race with the requests that follow them.
        return sorted(apply_masks(client.wait().stdout.splitlines(), [(r".*heartbeat", "")]))


def observe_login(core: Core) -> list[str]:
    core.require(LUA)
    with Workspace(core) as workspace:
        node = workspace.start_example("config.login")
        await_listener(workspace.ports[8888])
        client = workspace.run(LUA, "examples/login/client.lua").wait()
        assert client.status == 0, client.stdout
        assert re.search(r"<===\ttrue\tagain\t1", client.stdout), client.stdout
        await_signals(node, ["hello is login", "AFK"])
        # The secret is random, and the two replies leave on timers of equal length.
        return sorted(apply_masks(client.stdout.splitlines(), [(r"^sceret is .*", "")]))


def observe_web(core: Core) -> list[str]:
    request = b"POST /a/path?key=value HTTP/1.1\r\nhost: here\r\ncontent-length: 6\r\n\r\na body"
    with Workspace(core) as workspace:
        node = workspace.start("simpleweb")
        await_listener(workspace.ports[8001])
        replies = []
        # More than the example has agents, so that each serves several.
        for _ in range(50):
            with connect(workspace.ports[8001]) as connection:
                connection.sendall(request)
                reply = read_to_end(connection).decode()
            assert reply.startswith("HTTP/1.1 200") and reply.endswith("a body"), reply
            replies += sorted(reply.splitlines())
        await_signals(node, [repeated("connected, pass it", 50)])
        return replies + by_service(node.stdout, [PEER_PORT, (r"port \d+", "port PORT")])


def observe_websocket(core: Core) -> list[str]:
    core.require("examples/simplewebsocket.lua")
    with Workspace(core) as workspace:
        node = workspace.start("simplewebsocket")
        await_signals(node, [repeated("<: hello world!", 2), "ws ping from"])
        masks = [PEER_PORT, (r"port \d+", "port PORT"), (r"(?i)^(sec-websocket-key).*", r"\1")]
        # The echo goes on for ever, so a repeated line counts once.
        return sorted(set(by_service(node.stdout, masks)))


def observe_user_log(core: Core) -> list[str]:
    with Workspace(core) as workspace:
        # This logger is a Lua service that prints, so print must stay as it is.
        node = workspace.start_example("config.userlog", preload="/dev/null")
        node.wait_for(r"^:\w{8}\([\d.]+\): Watchdog listen on")
        node.process.send_signal(signal.SIGHUP)
        await_signals(node, ["^SIGHUP$"])
        # In old releases, lines are lost until the logger has named itself.
        launches = re.findall("LAUNCH snlua (.*)", node.stdout.partition("Server start")[2])
        return workspace.with_fixed_ports(launches)


def observe_share(core: Core) -> list[str]:
    with Workspace(core) as workspace:
        node = workspace.start("share")
        await_signals(node, [r"b\[1\] = change", "delete foobar", repeated("KILL self", 2)])
        # The updates fall on the same ticks as the reads, so a value may be read once or twice.
        return sorted(set(by_service(node.stdout)))


def observe_abort(core: Core) -> list[str]:
    with Workspace(core) as workspace:
        outcome = workspace.start("abort").wait()
        assert outcome.status == 0, f"status {outcome.status}:\n{outcome.stdout}"
        return [f"status {outcome.status}"]


CASES = {
    "example/gate": on_each_core(observe_gate),
    "example/login": on_each_core(observe_login),
    "example/web": on_each_core(observe_web),
    "example/websocket": on_each_core(observe_websocket),
    "example/userlog": on_each_core(observe_user_log),
    "example/share": on_each_core(observe_share),
    "example/abort": on_each_core(observe_abort),
}
