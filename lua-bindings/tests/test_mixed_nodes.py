"""Two nodes on loopback, in cluster and in harbor mode, in every pairing of the two cores."""

import re

import pytest
from transcript import await_signals, by_service, repeated
from workspace import on_each_pairing

from testkit.config import write_config

pytestmark = pytest.mark.slow


def order(node, line, expected):
    """Has support/member.lua run one command, and checks its result."""
    heading = f"result: {line}: "
    count = node.stdout.count(heading) + 1
    node.write(f"{line}\n")
    node.wait_for(repeated(heading, count))
    result = re.findall(f"{heading}(.*)", node.stdout)[-1]
    assert result == expected, f"{line}: expected {expected}, got {result}"


def results(*nodes):
    return [line for node in nodes for line in re.findall("result: (.*)", node.stdout)]


def call_each_way(nodes):
    for caller, peer in zip(nodes.values(), reversed(nodes), strict=True):
        order(caller, f"small {peer}", peer)
        order(caller, f"by_address {peer}", peer)
        order(caller, f"large {peer}", "true")
        order(caller, f"many {peer}", "1000")
        order(caller, f"raise {peer}", "false")


def start_member(workspace, name, **settings):
    node = workspace.start_service("member", member=name, **settings)
    node.wait_for(r"\] ready$")
    return node


def start_cluster_member(workspace, name):
    addresses = {"alpha": workspace.address(2528), "beta": workspace.address(2529)}
    return start_member(
        workspace, name, cluster=write_config(workspace.folder / "nodes", addresses)
    )


def harbor_settings(workspace, harbor):
    """Harbor 1 is also the master."""
    master = workspace.address(2013)
    address = workspace.address(2525 + harbor)
    settings = {"harbor": harbor, "master": master, "address": address}
    return {**settings, "standalone": master} if harbor == 1 else settings


@on_each_pairing
def test_cluster(one, other):
    alpha, beta = start_cluster_member(one, "alpha"), start_cluster_member(other, "beta")
    call_each_way({"alpha": alpha, "beta": beta})
    order(alpha, "start_load beta", "true")
    beta.stop()
    order(alpha, "await_more failed", "true")
    restarted = start_cluster_member(other, "beta")
    order(alpha, "await_more returned", "true")
    order(alpha, "stop_load", "true")
    order(restarted, "small alpha", "alpha")
    return results(alpha, beta, restarted)


@on_each_pairing
def test_cluster_overload(one, other):
    """Replies pile up, and draw socket warnings, while more requests are still arriving."""
    if one.mentions("service/clusterd.lua", "large_request[fd] = nil"):
        pytest.skip("this release drops large requests on a socket warning, between C nodes too")
    alpha = start_cluster_member(one, "alpha")
    start_cluster_member(other, "beta")
    order(alpha, "small beta", "beta")
    order(alpha, "many_large beta", "12")
    return results(alpha)


@on_each_pairing
def test_harbor(one, other):
    alpha = start_member(one, "alpha", **harbor_settings(one, 1))
    beta = start_member(other, "beta", **harbor_settings(other, 2))
    call_each_way({"alpha": alpha, "beta": beta})
    order(alpha, "multicast beta", "one two")
    order(beta, "multicast alpha", "one two")
    order(alpha, "start_load beta", "true")
    beta.stop()
    order(alpha, "fail_lost_calls", "true")

    # The stock master never lets a harbor id join twice, so the node returns under a new one.
    refused = other.start_service("member", member="beta", **harbor_settings(other, 2))
    alpha.wait_for("Slave 2 already register")
    refused.stop()
    gamma = start_member(other, "gamma", **harbor_settings(other, 3))
    call_each_way({"alpha": alpha, "gamma": gamma})
    return results(alpha, beta, gamma)


@on_each_pairing
def test_cluster_example(one, other):
    server = one.start_example("config.c1")
    await_signals(server, ["ping server start", "KILL self"])
    client = other.start_example("config.c2")
    await_signals(client, [r"\] foobar$", r"\] foobar2$", r"\] hello$"])
    return re.findall(r"\] (foobar2?|hello)$", server.stdout + client.stdout, re.MULTILINE)


@on_each_pairing
def test_harbor_link(one, other):
    master = one.start_service("testharborlink", **harbor_settings(one, 1))
    master.wait_for("wait for harbor 2")
    slave = other.start_example("config_log")
    master.wait_for(r"LOG =\t:02")
    slave.stop()
    await_signals(master, [r"\] disconnected$"])
    return re.findall(r"\] (harbor 2 connected|LOG =\t:02|disconnected)", master.stdout)


@on_each_pairing
def test_remote_multicast(one, other):
    master = one.start_service("testmulticast", **harbor_settings(one, 1))
    master.wait_for(repeated("Hello World", 10))
    slave = other.start_example("config.mc")
    # The channel belongs to the master, so each of these has crossed the link twice. The
    # master's own subscribers may miss theirs: the test deletes the channel too soon.
    await_signals(slave, [repeated("<===.*Remote message$", 10)])
    return [line for line in by_service(slave.stdout) if line.endswith("\tRemote message")]
