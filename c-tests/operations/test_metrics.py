"""The metrics endpoint: that its figures are true, and that it is safe to leave on."""

import re
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from puppets import MIB, ODD_KIND, ODD_SCRIPT, Puppets, as_number, start

from testkit import ROOT
from testkit.loopback import connect, free_ports, listen, reset_on_close
from testkit.process import eventually, run

pytestmark = pytest.mark.native


def watched(nodes, **settings):
    return Puppets(nodes, metrics=free_ports(1)[0], **settings)


def listeners(puppets):
    connections = puppets.node.usage.net_connections("tcp")
    return [each.laddr for each in connections if each.status == psutil.CONN_LISTEN]


def test_the_series_stay_bounded_with_100000_services(nodes):
    node = watched(nodes, logger="/dev/null")
    for kind in range(1000):
        node.tell(f"launch 100 snlua script{kind}")
    node.ask("ping")
    page = node.scrape()
    assert page("services") == 100_002
    assert page("services", kind="(other)") > 0
    assert len(page.values("services")) <= 501 and len(page.values("top_cpu_ratio")) <= 80
    assert len(page.samples) < 4000, len(page.samples)


def test_it_is_off_by_default(nodes):
    for settings in ({}, {"metrics": False}):
        assert listeners(Puppets(nodes, **settings)) == []


def test_a_bare_port_means_loopback(nodes):
    for form in ("{}", "127.0.0.1:{}"):
        (port,) = free_ports(1)
        assert listeners(Puppets(nodes, metrics=form.format(port))) == [("127.0.0.1", port)]


def test_an_address_that_cannot_be_served_stops_the_start(nodes):
    taken, port = listen()
    with taken:
        start(nodes, metrics=port).wait().expect(1, stderr=f'metrics = "{port}" : Address already')
    for address in ("true", "70000", "127.0.0.1:"):
        start(nodes, metrics=address).wait().expect(1, stderr=f'metrics = "{address}" : ')


def test_the_processors_follow_the_config_or_the_affinity_mask(nodes):
    assert watched(nodes, processors=64).scrape()("processors") == 64
    node = watched(nodes)
    node.node.usage.cpu_affinity(node.node.usage.cpu_affinity()[:1])
    eventually(lambda: node.scrape()("processors") == 2, "one processor counts as two")
    for value in (0, "many"):
        start(nodes, processors=value).wait().expect(1, stderr=f"Invalid processors {value} ")


def test_the_processors_follow_the_quota_as_it_changes(nodes):
    (groups := nodes.folder / "cgroup").mkdir()
    (groups / "cpu").mkdir()
    mounted = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c"]
    mounted += ['mount --bind "$0" /sys/fs/cgroup && exec "$@"', str(groups)]
    if run([*mounted, "true"]).status != 0:
        pytest.skip("unshare may not make a mount namespace here")
    stub = nodes.core.cache.module(Path(__file__).with_name("many_processors.c"), "-D_GNU_SOURCE")
    node = Puppets(nodes, mounted, {"LD_PRELOAD": str(stub)}, metrics=free_ports(1)[0])
    assert node.scrape()("processors") == 64
    for quota, count in ((390_000, 4), (1_200_000, 12), (50_000, 2)):
        (groups / "cpu.max").write_text(f"{quota} 100000\n")
        (groups / "cpu/cpu.cfs_period_us").write_text("100000\n")
        (groups / "cpu/cpu.cfs_quota_us").write_text(f"{quota}\n")
        node.scrape_until(lambda page, count=count: page("processors") == count, f"it is {count}")


def test_it_is_read_only(nodes):
    node = watched(nodes)
    for method in ("POST", "PUT", "DELETE", "PATCH"):
        assert node.request(method, "/metrics")[0] == 405
    for path in ("/", "/config", "/metrics/../config"):
        assert node.request("GET", path)[0] == 404
    assert node.request("HEAD", "/metrics") == (200, b"")


def test_messages_and_processor_time_by_kind(nodes):
    node = watched(nodes)
    agents = [node.launch(f"snlua agent {number}") for number in range(3)]
    node.launch("snlua idle")
    for agent in agents:
        node.ask(f"send {as_number(agent)} 100")
        node.ask("burn 100", agent)
    own_figures = sum(float(node.command("STAT cpu", agent)) for agent in agents)
    page = node.scrape()
    assert page("services", kind="snlua agent") == 3
    assert page("messages_total", kind="snlua agent") == 3 * 102
    assert page("messages_total", kind="snlua idle") == 0
    assert page("cpu_seconds_total", kind="snlua idle") == 0
    assert 0.25 < own_figures <= page("cpu_seconds_total", kind="snlua agent") + 1e-5, page.text
    assert page("cpu_seconds_total", kind="snlua agent") < 0.5, page.text
    assert page("worker_cpu_seconds_total") >= 0.3


def test_the_worst_services_are_named(nodes):
    node = watched(nodes)
    crowd = [node.launch() for _ in range(100)]
    for service in crowd:
        node.ask("ping", service)
    busy, chatty = crowd[50], crowd[70]
    began = time.monotonic()
    node.scrape()
    node.ask("burn 200", busy)
    node.ask(f"send {as_number(chatty)} 1000")
    for service in crowd:
        node.ask("ping", service)
    page = node.scrape()
    longest_window = time.monotonic() - began
    ratio, rate = page("top_cpu_ratio", service=busy), page("top_message_rate", service=chatty)
    assert ratio == max(page.values("top_cpu_ratio")) and 0.15 / longest_window <= ratio <= 1.1
    assert rate == max(page.values("top_message_rate")) and 1000 / longest_window <= rate < 5100


def test_it_answers_while_every_worker_is_stuck(nodes):
    node = watched(nodes, thread=2, stall_threshold=1)
    spinner, sleeper = node.launch("snlua spinner"), node.launch("snlua sleeper")
    node.stick("blocked", sleeper)
    node.ask(f"send {as_number(sleeper)} 77")
    node.stick("computing", spinner)
    page = node.scrape_until(lambda page: len(page.values("stalled_seconds")) == 2, "both stall")
    assert (page("workers"), page("workers_busy"), page("stalls_total")) == (2, 2, 2)
    assert page("stalled_seconds", service=spinner, kind="snlua spinner", state="computing") >= 1
    assert page("stalled_seconds", service=sleeper, kind="snlua sleeper", state="blocked") >= 1
    assert page("mailbox_messages", kind="snlua sleeper") == 77
    assert page("top_mailbox_messages", service=sleeper) == 77
    node.release()
    node.release()
    figures = ("stalled_seconds", "workers_busy", "mailbox_messages")
    page = node.scrape_until(lambda page: not any(sum(page.values(f)) for f in figures), "all idle")
    assert page("stalls_total") == 2


def test_resident_memory_is_the_kernels_figure(nodes):
    node = watched(nodes)
    node.ask(f"hoard {64 * MIB}")
    assert abs(node.scrape()("resident_bytes") - node.node.usage.memory_info().rss) < 8 * MIB


def test_c_memory_and_the_allocators_figures(nodes):
    if "JEMALLOC" not in nodes.core.features:
        pytest.skip("only the jemalloc build has these figures")
    node = watched(nodes)
    hoarder = node.launch("snlua hoarder")
    before = node.scrape()
    node.ask(f"hoard {32 * MIB}", hoarder)
    page = node.scrape()
    # jemalloc's size classes are up to a quarter apart.
    for figure in (
        page("c_memory_bytes", kind="snlua hoarder"),
        page("top_c_memory_bytes", service=hoarder),
        page("allocated_bytes") - before("allocated_bytes"),
    ):
        assert 31 * MIB <= figure <= 42 * MIB, page.text
    assert page("allocator_resident_bytes") >= page("allocated_bytes")
    node.ask("hoard 1", hoarder)
    assert node.scrape()("c_memory_bytes", kind="snlua hoarder") < MIB


def test_timer_lateness_includes_the_wait_in_the_mailbox(nodes):
    node = watched(nodes, fastforward=True)
    node.ask("timers 100000")
    node.command("FASTFORWARD 100001")  # which makes no timer late
    began = time.monotonic()
    node.ask("timers 2000ms")
    node.stick("blocked")
    time.sleep(2.5)
    node.release()
    node.wait_for("^timer 1 ")
    page = node.scrape()
    assert page("timer_lateness_seconds_count") == 1
    assert 0.49 <= page("timer_lateness_seconds_sum") <= time.monotonic() - began - 2
    assert page("timer_lateness_seconds_bucket", le="0.25") == 0


def test_a_closed_socket_counts_while_its_data_is_on_the_way(nodes):
    node = watched(nodes)
    (port,) = free_ports(1)
    node.ask(f"listen {port}")
    with connect(port) as peer:
        connection = node.wait_for(r"^accepted (\d+)$")[1]
        node.ask(f"write {connection} {MIB // 4}")
        node.ask(f"close {connection}")
        node.scrape_until(lambda page: page("sockets", role="lingering") == 1, "it lingers")
        assert len(peer.makefile("rb").read()) == MIB // 4
    node.scrape_until(lambda page: page("sockets", role="lingering") == 0, "it is closed")


def test_sockets_bytes_and_backlogs(nodes):
    node = watched(nodes, socket_receive_limit=1)
    (port,) = free_ports(1)
    node.ask(f"listen {port}")
    with connect(port) as peer:
        connection = node.wait_for(r"^accepted (\d+)$")[1]
        node.ask(f"write {connection} {32 * MIB}")
        page = node.scrape_until(lambda page: page("socket_sent_bytes_total"), "some is sent")
        assert (page("sockets", role="listener"), page("sockets", role="tcp")) == (1, 1)
        assert page("sockets") == 2 and 0 < page("socket_unsent_bytes") <= 32 * MIB
        assert len(peer.makefile("rb").read(32 * MIB)) == 32 * MIB

        node.stick("blocked")
        peer.sendall(b"x" * 1000)
        page = node.scrape_until(lambda page: page("socket_unread_bytes") >= 1000, "data waits")
        assert (page("socket_received_bytes_total"), page("sockets_throttled")) == (1000, 0)
        peer.sendall(b"x" * MIB)
        node.scrape_until(lambda page: page("sockets_throttled") == 1, "the socket is paused")
        node.release()
        node.wait_for(f"^received {MIB + 1000}$")
        reset_on_close(peer)
    page = node.scrape_until(lambda page: page("sockets", role="tcp") == 0, "the socket closes")
    assert page("socket_received_bytes_total") == MIB + 1000
    assert page("socket_sent_bytes_total") == 32 * MIB
    assert page("socket_unread_bytes") == page("socket_unsent_bytes") == 0


def test_counters_never_fall_as_services_come_and_go(nodes):
    node = watched(nodes)
    highest = {}
    for _ in range(30):
        agent = node.launch("snlua agent")
        node.ask(f"send {as_number(agent)} 50")
        node.tell("command EXIT", agent)
        page = node.scrape()
        counters = (sample for sample in page.samples if sample.name.endswith("_total"))
        now = {(sample.name, *sample.labels.items()): sample.value for sample in counters}
        assert all(now.get(series, -1) >= value for series, value in highest.items()), page.text
        highest = now
    page = node.scrape_until(lambda page: not page("services", kind="snlua agent"), "all exit")
    assert page("messages_total", kind="snlua agent") == 30 * 51


def page_with_every_metric(nodes):
    node = watched(nodes, stall_threshold="0.1")
    node.launch("puppet root:hunter2")
    node.stick("blocked", node.launch(f"snlua {ODD_SCRIPT} hunter2"))
    return node.scrape_until(lambda page: page.values("stalled_seconds", kind=ODD_KIND), "a stall")


def test_only_the_module_and_the_escaped_script_are_shown(nodes):
    page = page_with_every_metric(nodes)
    kinds = {sample.labels["kind"] for sample in page.samples if "kind" in sample.labels}
    assert kinds == {"logger", "puppet", ODD_KIND}
    assert "hunter2" not in page.text and "\x1b" not in page.text


def test_promtool_accepts_the_page(nodes):
    if not shutil.which("promtool"):
        pytest.skip("promtool is not installed")
    page = page_with_every_metric(nodes).text
    command = ["promtool", "check", "metrics"]
    result = subprocess.run(command, input=page, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


def test_the_manual_lists_every_metric(nodes):
    manual = (ROOT / "docs/operations.md").read_text()
    names = re.findall(r"^# TYPE (\w+)", page_with_every_metric(nodes).text, re.M)
    missing = [name for name in names if f"`{name}`" not in manual]
    assert names and not missing, missing


@pytest.mark.slow
def test_rude_clients_keep_nobody_out(nodes):
    node = watched(nodes)
    descriptors = node.node.usage.num_fds
    before = descriptors()
    half = b"GET /metrics HTTP/1.1\r\n"
    for request in (b"", half, half + b"\r\n", b"\xff\x00" * 99, half + b"X: " + b"x" * 100_000):
        for stays in (True, False) * 20:
            client = nodes.enter_context(connect(node.port))
            with suppress(ConnectionError):
                client.sendall(request)
            if not stays:
                client.close()
        assert node.scrape()("workers") == 4
        assert descriptors() < before + 40, "clients pile up"
    nodes.enter_context(connect(node.port))
    eventually(lambda: descriptors() <= before, "silent clients are dropped")
    node.finish()
