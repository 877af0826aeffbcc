"""One launch of a whole game server, and the windows that are measured on it."""

import math
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from testkit.cores import Missing
from testkit.loopback import free_ports
from testkit.process import Node, ProcessError, eventually

from . import redis, trial
from .model import Readings, ServerRow
from .stage import Command, Stage
from .variants import C_CORE_DEFAULT, Variant

# The paced load as a share of the C core's capacity: busy, with the headroom that operators keep.
_PACED_SHARE = 1 / 3
# The paced window is first, so that it follows exactly the same requests on every core.
_WINDOWS = ("paced", "flat")
# What the servers use of a tree that older releases lack, or that a build can leave out.
_TREE_FILES = ("lualib/skynet/sharetable.lua", "luaclib/sproto.so", "luaclib/lpeg.so")
# How lua/servers/saves/agent.lua starts its line for each request.
_REQUEST_LINE = b"] request "


def require(row: ServerRow, tree: Path) -> None:
    """Raises Missing if the row cannot run here."""
    for file in _TREE_FILES:
        if not (tree / file).is_file():
            raise Missing(f"it needs {file}, which this tree lacks")
    if row.redis:
        redis.executable()


@dataclass(frozen=True)
class ServerTrial:
    # In the order of their start. Processor time and memory are of all of them together.
    nodes: Sequence[Command]
    client: Command
    redis_port: int | None
    # Where every request must leave a line.
    log: Path | None
    windows: Sequence[str]
    timeout: float

    def commands(self) -> list[Command]:
        first = [] if self.redis_port is None else [redis.command(self.redis_port, self.client.cwd)]
        return [*first, *self.nodes, self.client]

    def run(self) -> Readings:
        """Each key starts with its window's name. Raises ProcessError as `Trial.run` does."""
        with ExitStack() as running:

            def start(command: Command) -> Node:
                return running.enter_context(Node(command.words, command.cwd))

            if self.redis_port is not None:
                start(redis.command(self.redis_port, self.client.cwd)).wait_for(redis.READY)
            nodes = []
            for command in self.nodes:
                nodes.append(start(command))
                trial.await_readings(nodes[-1], "ready", self.timeout)
            with trial.watching(nodes):
                return self._play(start(self.client), nodes)

    def _play(self, client: Node, nodes: Sequence[Node]) -> Readings:
        clocks = [trial.processor_clock(node.process.pid) for node in nodes]
        self._await(client, "ready")
        readings: dict[str, float] = {}
        for window in self.windows:
            before = sum(map(time.clock_gettime, clocks))
            client.write(f"{window}\n")
            measured = dict(self._await(client, window))
            processor = sum(map(time.clock_gettime, clocks)) - before
            measured["cpu"] = processor / measured["samples"]
            measured["memory"] = sum(node.usage.memory_info().rss for node in nodes)
            readings |= {f"{window} {key}": value for key, value in measured.items()}
        client.write("finish\n")
        self._await(client, "finish")
        return readings

    def _await(self, client: Node, word: str) -> Readings:
        readings = trial.await_readings(client, word, self.timeout)
        if self.log is not None:
            _await_log(self.log, int(readings["total"]))
        return readings


def _await_log(log: Path, requests: int) -> None:
    """No reply waits for the logger, and its backlog belongs to the window's processor time."""

    def lines() -> int:
        return log.read_bytes().count(_REQUEST_LINE)

    with suppress(AssertionError):
        eventually(lambda: lines() >= requests, "the logger caught up")
    if (found := lines()) != requests:
        raise ProcessError(f"the log has {found} lines for {requests} requests")


def measure_pace(stage: Stage, row: ServerRow, seconds: float) -> int:
    """The requests a second for every core's paced window, from a launch of its own."""
    readings = prepare(stage, row, C_CORE_DEFAULT, seconds, pace=None).run()
    return math.ceil(readings["flat rate"] * _PACED_SHARE)


def prepare(
    stage: Stage, row: ServerRow, variant: Variant, seconds: float, pace: int | None
) -> ServerTrial:
    """Without a `pace` there is only the flat-out window."""
    window = seconds * row.length
    port, backend_port = free_ports(2)
    run = {"window_ms": math.ceil(1000 * window), "port": port, "backend_port": backend_port}
    if pace is not None:
        run["rate"] = pace
    label = f"{row.name}.{variant.name}"
    peers = [stage.command(row.peer, variant, run, f"{label}.peer")] if row.peer else []
    return ServerTrial(
        nodes=[*peers, stage.command(row.node, variant, run, label)],
        client=stage.command(row.client, variant, run, f"{label}.client"),
        redis_port=backend_port if row.redis else None,
        log=stage.log if row.node.stock_logger else None,
        windows=("flat",) if pace is None else _WINDOWS,
        timeout=trial.timeout_for(window),
    )
