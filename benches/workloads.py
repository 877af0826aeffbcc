"""Every row of the benchmark. A new shape or size is one more line in ROWS.

Each program's own file says what its settings mean.
"""

from dataclasses import replace
from operator import itemgetter
from typing import Literal

from . import contention
from .model import Metric, Program, Row, percentiles
from .servers import SERVER_ROWS

GROUP_TITLES = {
    "server": "Whole game servers",
    "c": "C messaging",
    "lua": "Stock Lua messaging",
    "built-in": "The built-in Lua layer",
    "core": "Launches, names, timers, logs and memory",
    "net": "Sockets",
    "latency": "Latency",
    "light": "Processor use at light load",
    "threads": "Our core with thread = 64 against thread = 2",
    **contention.GROUP_TITLES,
}

P50, P99 = percentiles()
CPU = Metric("%", lambda readings: 100 * readings["cpu"], higher_is_better=False)
PER_CPU_SECOND = Metric("/cpu-s", lambda readings: readings["rate"] / readings["cpu"])
BYTES_EACH = Metric("B", itemgetter("bytes"), higher_is_better=False)
ANSWERED = Metric("services", itemgetter("answered"))

MESSAGE_BYTES = 16
PACKET_BYTES = 64
# A service for each connection, up to this many; more would measure Lua's start-up and memory.
MAX_AGENTS = 200
WITH_LIMIT = ("ours", "default", "best", "limit")
BUILT_IN = ("built-in", "default")


def c(name: str, **settings: int | str) -> Program:
    return Program("c", name, settings)


def lua(name: str, **settings: int | str) -> Program:
    return Program("lua", name, settings)


def rust(name: str, **settings: int | str) -> Program:
    return Program("rust", name, settings)


def rate_times(factor: float, unit: str) -> tuple[Metric]:
    return (Metric(unit, lambda readings: readings["rate"] * factor),)


def rings(
    count: int,
    length: int,
    tokens: int = 1,
    payload: int = MESSAGE_BYTES,
    work_us: int = 0,
    named: bool = False,
) -> Program:
    return c(
        "ring",
        services=count * length,
        length=length,
        tokens=tokens,
        payload=payload,
        work_us=work_us,
        named=int(named),
    )


def star(
    direction: Literal["fan_in", "fan_out"], leaves: int, tokens: int, payload: int = MESSAGE_BYTES
) -> Program:
    return c(direction, services=leaves, tokens=tokens, payload=payload)


def calls(callers: int, servers: int, payload: int = MESSAGE_BYTES) -> Program:
    return lua("calls", services=callers, servers=servers, payload=payload)


def messaging(name: str, node: Program) -> Row:
    """A C shape that also runs on the shared library and on tokio. One token has a limit."""
    cores = ("ours", "shared", "default", "best", "tokio")
    if node.settings["tokens"] == 1 and node.settings["services"] == node.settings.get("length"):
        bare = rust("bare_messages", payload=node.settings["payload"])
        return Row(name, node, cores=(*cores, "limit"), limit=bare)
    return Row(name, node, cores=cores)


def heavy_pair(name: str, tokens: int, work_us: int) -> Row:
    """Counts the cores that do useful work, which a worker that only spins does not raise."""
    node = rings(1, 2, tokens, work_us=work_us)
    return Row(name, node, metrics=rate_times(work_us / 1e6, "cores"))


def blocks(name: str, services: int, traded: bool, chain: int = 256, largest: int = 512) -> Row:
    node = c("blocks", services=services, tokens=chain, payload=largest, traded=int(traded))
    return Row(name, node, metrics=rate_times(chain, "/s"))


def timers(name: str, services: int, tokens: int, ticks: int, formatted: bool = False) -> Row:
    node = c("timers", services=services, tokens=tokens, ticks=ticks, formatted=int(formatted))
    return Row(name, node, metrics=(PER_CPU_SECOND,))


def echo_server(kind: Literal["c", "lua", "gate"], connections: int) -> Program:
    agents = min(connections, MAX_AGENTS)
    if kind == "c":
        return c("tcp", mode="echo", services=agents)
    return lua("echo" if kind == "lua" else "gated_echo", services=agents)


def echo(
    name: str,
    kind: Literal["c", "lua", "gate"],
    connections: int,
    tokens: int = 1,
    payload: int = PACKET_BYTES,
    length: int = 1,
) -> Row:
    client = rust("load_echo", connections=connections, tokens=tokens, payload=payload)
    node = echo_server(kind, connections)
    # With one packet in flight, waking the server would be a large part of each round trip.
    bare = rust("bare_tcp", spin=int(connections * tokens == 1))
    return Row(name, node, client, cores=WITH_LIMIT, limit=bare, length=length)


def bulk(name: str, tokens: int, payload: int) -> Row:
    return replace(echo(name, "c", 1, tokens, payload), metrics=rate_times(payload, "B/s"))


def paced_echo(
    name: str, kind: Literal["c", "lua"], connections: int, rate: int, *metrics: Metric
) -> Row:
    client = rust("load_paced", connections=connections, rate=rate, payload=PACKET_BYTES)
    return replace(echo(name, kind, connections, length=2), client=client, metrics=metrics)


def threads(name: str, node: Program, client: Program | None = None) -> Row:
    return Row(name, node, client, cores=("ours-64", "ours-2"))


def built_in(row: Row) -> Row:
    """The same Lua source on the built-in layer, beside stock skynet on default settings."""
    name = row.name.partition("/")[2]
    return replace(row, name=f"built-in/{name}", cores=BUILT_IN)


def under_load(services: int, work_us: int) -> Program:
    return replace(rings(services, 1, work_us=work_us), name="lateness")


# fmt: off
# ruff: noqa: E501
LUA_MESSAGING = [
    Row("lua/pair", calls(1, 1)),
    Row("lua/pairs-100", calls(100, 100)),
    Row("lua/pairs-2500", calls(2_500, 2_500), length=2),
    Row("lua/hub-100", calls(100, 1)),
    Row("lua/rooms-20x25", lua("rooms", services=20, members=25, tokens=4)),
]

ROWS = [
    *SERVER_ROWS,

    messaging("c/pair", rings(1, 2)),
    messaging("c/pairs-100", rings(100, 2)),
    messaging("c/pairs-50k", rings(50_000, 2)),
    messaging("c/ring-1k", rings(1, 1_000)),
    messaging("c/ring-1k-100-tokens", rings(1, 1_000, tokens=100)),
    messaging("c/ring-150", rings(1, 150, payload=5)),
    messaging("c/ring-20k", rings(1, 20_000, tokens=7, payload=48)),
    messaging("c/rings-11x9", rings(11, 9, tokens=2, payload=40)),
    messaging("c/rings-37x5", rings(37, 5, tokens=3, payload=200)),
    messaging("c/fan-in-7", star("fan_in", 7, tokens=4, payload=700)),
    messaging("c/fan-in-100", star("fan_in", 100, tokens=32)),
    messaging("c/fan-in-900", star("fan_in", 900, tokens=1, payload=120)),
    messaging("c/fan-in-2200", star("fan_in", 2_200, tokens=3, payload=60)),
    messaging("c/fan-out-25", star("fan_out", 25, tokens=5, payload=300)),
    messaging("c/fan-out-100", star("fan_out", 100, tokens=32)),
    messaging("c/fan-out-3000", star("fan_out", 3_000, tokens=2, payload=90)),
    messaging("c/payload-0", rings(10, 2, payload=0)),
    messaging("c/payload-1k", rings(10, 2, payload=1024)),
    messaging("c/payload-9k", rings(3, 2, payload=9_000)),
    messaging("c/payload-64k", rings(10, 2, payload=65536)),

    *LUA_MESSAGING,
    Row("lua/hubs-40-to-7", calls(40, 7, payload=300)),
    Row("lua/hubs-300-to-20", calls(300, 20, payload=70)),

    *map(built_in, LUA_MESSAGING),
    Row("built-in/launch", lua("launches", services=4), cores=BUILT_IN),
    Row("built-in/idle-service", lua("footprint", services=2_000), metrics=(BYTES_EACH,), cores=BUILT_IN),
    replace(echo("built-in/echo-200", "lua", 200), cores=BUILT_IN),

    Row("core/launch", c("launches", services=4, tokens=8, names=0)),
    Row("core/launch-13", c("launches", services=13, tokens=2, names=0)),
    Row("core/launch-named", c("launches", services=4, tokens=8, names=1_000)),
    Row("core/launch-lua", lua("launches", services=4)),
    Row("core/send-by-name", rings(500, 2, named=True)),
    timers("core/timers", services=100, tokens=200, ticks=10),
    timers("core/timers-formatted", services=100, tokens=200, ticks=10, formatted=True),
    timers("core/timers-700", services=700, tokens=9, ticks=3),
    timers("core/timers-one-each", services=20_000, tokens=1, ticks=10),
    Row("core/log-lines", replace(c("log_lines", services=8), stock_logger=True)),
    blocks("core/malloc", services=8, traded=False),
    blocks("core/malloc-traded", services=8, traded=True),
    Row("core/lua-garbage", lua("garbage", services=8, tokens=200)),
    heavy_pair("core/heavy-pair", tokens=2, work_us=200),
    Row("core/idle-service", c("footprint", services=50_000), metrics=(BYTES_EACH,), cores=("ours", "default")),
    Row("core/million-services", c("footprint", services=1_000_000), metrics=(ANSWERED,), cores=("ours",)),

    echo("net/echo-c-1", "c", 1),
    echo("net/echo-c-200", "c", 200),
    echo("net/echo-c-10k", "c", 10_000, length=3),
    echo("net/echo-c-17x1500B", "c", 17, payload=1500),
    echo("net/echo-c-60x200B", "c", 60, payload=200),
    echo("net/echo-lua-1", "lua", 1),
    echo("net/echo-lua-200", "lua", 200),
    echo("net/echo-lua-10k", "lua", 10_000, length=3),
    echo("net/echo-lua-5x900B", "lua", 5, payload=900),
    echo("net/gate-200", "gate", 200),
    Row("net/broadcast-2000", c("tcp", mode="broadcast", services=1), rust("load_broadcast", connections=2_000, payload=PACKET_BYTES)),
    bulk("net/bulk", tokens=8, payload=65536),
    Row("net/accept", c("tcp", mode="hang_up", services=8), rust("load_accept", connections=16)),
    Row("net/udp", c("udp"), rust("load_udp", tokens=32, payload=PACKET_BYTES), cores=WITH_LIMIT, limit=rust("bare_udp")),
    Row("net/cluster-calls", lua("cluster_calls", services=0), lua("cluster_calls", services=16, payload=MESSAGE_BYTES)),

    Row("latency/busy-sender", c("busy_sender", services=1, work_us=4_000), metrics=(P50,), length=3),
    Row("latency/message-10k", c("paced", services=100, rate=10_000), metrics=(P50, P99), length=2),
    paced_echo("latency/echo-c-5k", "c", 50, 5_000, P50, P99),
    paced_echo("latency/echo-lua-5k", "lua", 50, 5_000, P50, P99),
    Row("latency/timer-16ms", c("fine_timer"), metrics=(P50,), cores=("ours",), length=2),
    Row("latency/timer-under-load", under_load(services=300, work_us=20), metrics=(P50, P99), length=4),

    Row("light/idle-c", c("idle"), metrics=(CPU,), length=2),
    Row("light/idle-lua", lua("idle"), metrics=(CPU,), length=2),
    Row("light/messages-1000", c("paced", services=10, rate=1_000), metrics=(CPU,), length=2),
    paced_echo("light/echo-c-1000", "c", 10, 1_000, CPU),

    threads("threads/pair", rings(1, 2)),
    threads("threads/pairs-100", rings(100, 2)),
    threads("threads/fan-out-100", star("fan_out", 100, tokens=32)),
    threads("threads/lua-pairs-100", calls(100, 100)),
    threads("threads/echo-c-200", echo_server("c", 200), rust("load_echo", connections=200, tokens=1, payload=PACKET_BYTES)),

    *contention.ROWS,
]
# fmt: on
