"""The rows of whole game servers: lua/servers/, played by rivals/src/load/game/."""

from operator import itemgetter

from .model import Metric, Program, ServerRow

_PLAYERS = (1_000, 5_000)
# About a second of work, rounded up to whole requests for each player. A move runs 20 agents.
_WARM_UP_REQUESTS = {"lobby": 10_000, "world": 3_000, "saves": 10_000}
# Windows of 2.1 s by default: the longest that keep these rows to about five minutes on two cores.
_LENGTH = 7
# The C core's tuned variants would more than double that time.
_CORES = ("ours", "default")


def _metric(name: str, unit: str, higher_is_better: bool = False) -> Metric:
    return Metric(unit, itemgetter(name), higher_is_better, suffix=name)


_METRICS = (
    _metric("flat rate", "/s", higher_is_better=True),
    *(
        _metric(f"{window} {reading}", unit)
        for window in ("flat", "paced")
        for reading, unit in {"cpu": "s", "p50": "s", "p99": "s", "memory": "B"}.items()
    ),
)


def _row(game: str, players: int, peer: Program | None = None, saves: bool = False) -> ServerRow:
    size = {"connections": players}
    warm_up = {"warm_up_requests": _WARM_UP_REQUESTS[game]}
    return ServerRow(
        f"server/{game}-{players}",
        Program("lua", f"servers/{game}/main", size, stock_logger=saves),
        client=Program("rust", f"load_{game}", size | warm_up),
        metrics=_METRICS,
        cores=_CORES,
        length=_LENGTH,
        peer=peer,
        redis=saves,
    )


SERVER_ROWS = [
    *(_row("lobby", players, peer=Program("lua", "servers/lobby/arena")) for players in _PLAYERS),
    *(_row("world", players) for players in _PLAYERS),
    *(_row("saves", players, saves=True) for players in _PLAYERS),
]
