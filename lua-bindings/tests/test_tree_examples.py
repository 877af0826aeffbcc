"""The tree's examples, on their own configs and with their own clients."""

import re
import signal

from transcript import PEER_PORT, apply_masks, await_signals, by_service, repeated
from workspace import on_each_core

from testkit.loopback import connect, read_to_end

LUA = "./3rd/lua/lua"


@on_each_core
def test_gate(workspace):
    workspace.require(LUA)
    node = workspace.start_example("config")
    node.wait_for("Watchdog listen on")
    client = workspace.spawn([LUA, "examples/client.lua"])
    await_signals(client, ["Welcome to skynet", r"RESPONSE\t2"])
    client.write("hello\n")
    await_signals(client, [r"result\tworld", r"REQUEST\theartbeat"])
    client.write("quit\n")
    client.wait_for("Server closed")
    # The stock console reads standard input, which is a bound descriptor.
    node.write("testsha\n")
    await_signals(node, [r"get\thello", "LAUNCH snlua testsha"])
    # Heartbeats come on a timer, and replies race with the requests that follow them.
    return sorted(apply_masks(client.wait().stdout.splitlines(), [(r".*heartbeat", "")]))


@on_each_core
def test_login(workspace):
    workspace.require(LUA)
    node = workspace.start_example("config.login")
    workspace.await_listener(node, 8888)
    client = workspace.spawn([LUA, "examples/login/client.lua"]).wait()
    assert client.status == 0, client.stdout
    assert re.search(r"<===\ttrue\tagain\t1", client.stdout), client.stdout
    await_signals(node, ["hello is login", "AFK"])
    # The secret is random, and the two replies leave on timers of equal length.
    return sorted(apply_masks(client.stdout.splitlines(), [(r"^sceret is .*", "")]))


@on_each_core
def test_web(workspace):
    request = b"POST /a/path?key=value HTTP/1.1\r\nhost: here\r\ncontent-length: 6\r\n\r\na body"
    node = workspace.start_service("simpleweb")
    workspace.await_listener(node, 8001)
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


@on_each_core
def test_websocket(workspace):
    workspace.require("examples/simplewebsocket.lua")
    node = workspace.start_service("simplewebsocket")
    await_signals(node, [repeated("<: hello world!", 2), "ws ping from"])
    masks = [PEER_PORT, (r"port \d+", "port PORT"), (r"(?i)^(sec-websocket-key).*", r"\1")]
    # The echo goes on for ever, so a repeated line counts once.
    return sorted(set(by_service(node.stdout, masks)))


@on_each_core
def test_user_log(workspace):
    # This logger is a Lua service that prints, so print must stay as it is.
    node = workspace.start_example("config.userlog", preload="/dev/null")
    node.wait_for(r"^:\w{8}\([\d.]+\): Watchdog listen on")
    node.process.send_signal(signal.SIGHUP)
    await_signals(node, ["^SIGHUP$"])
    # In old releases, lines are lost until the logger has named itself.
    launches = re.findall("LAUNCH snlua (.*)", node.stdout.partition("Server start")[2])
    return workspace.with_fixed_ports(launches)


@on_each_core
def test_share(workspace):
    node = workspace.start_service("share")
    await_signals(node, [r"b\[1\] = change", "delete foobar", repeated("KILL self", 2)])
    # The updates fall on the same ticks as the reads, so a value may be read once or twice.
    return sorted(set(by_service(node.stdout)))


@on_each_core
def test_abort(workspace):
    return [workspace.start_service("abort").wait().expect(0).status]
