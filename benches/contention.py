"""Rows in which services compete for the workers. Both cores get the same `thread`."""

from dataclasses import replace
from operator import itemgetter
from typing import Literal

from .mixed_tiers import TICKS_PER_SECOND, US_PER_SECOND, Tier, always_busy, calls, settings_of
from .model import Metric, Program, Row, percentiles

GROUP_TITLES = {
    "contention": "Contention for the workers",
    "emulation": "Waits on 16 and 64 emulated processors",
}

# skynet's default `thread`.
_WORKERS = 8
# 1.2 s by default: a hundred firings of a timer, and enough for a backlog to show.
_LENGTH = 4


def _percentage(key: str, higher_is_better: bool) -> tuple[Metric]:
    return (Metric("%", lambda readings: 100 * readings[key], higher_is_better),)


def _row(
    name: str, node: Program, metrics: tuple[Metric, ...], client: Program | None = None
) -> Row:
    return Row(name, node, client, metrics, cores=("ours", "default"), length=_LENGTH)


def _c(workload: str, *tiers: Tier, **settings: int | str) -> Program:
    return Program("c", workload, {**settings, **(settings_of(*tiers) if tiers else {})})


# A request's sleeps in its three services. They are long beside the kernel's 50 µs of timer slack,
# and two real processors can serve the wake-ups of 64 emulated ones.
_GATEWAY_US, _LOGIC_US, _STORE_US = 2_000, 5_000, 3_000
# In each tier. With this many a request seldom finds its service busy, so it waits for a worker.
_SERVICES_PER_PROCESSOR = 4
# Long beside a request, for the same reason.
_TIMER_TICKS = 10


def _emulation(source: Literal["timer", "socket", "thread"], processors: int, percent: int) -> Row:
    """Requests arrive at a rate that keeps `percent` of the workers in a callback."""
    rate = processors * US_PER_SECOND * percent // 100 // (_GATEWAY_US + _LOGIC_US + _STORE_US)
    services = processors * _SERVICES_PER_PROCESSOR
    gateway = Tier("gateway", services, source, block_us=_GATEWAY_US, next="logic")
    if source == "timer":
        timers = rate * _TIMER_TICKS // TICKS_PER_SECOND
        gateway = replace(gateway, services=timers, ticks=_TIMER_TICKS)
    else:
        gateway = replace(gateway, rate=rate, burst=1)
    logic = Tier("logic", services, block_us=_LOGIC_US, next="store")
    store = Tier("store", services, block_us=_STORE_US)
    node = _c("tiers", gateway, logic, store, thread=processors, processors=processors)
    return _row(f"emulation/{source}-{processors}-at-{percent}", node, percentiles("store."))


_MEDIAN = (Metric("s", itemgetter("p50"), higher_is_better=False),)
_SENDERS = always_busy("senders", 40, block_us=20_000)
_HUB = Tier("hub", 1, compute_us=10)
_BLOCKERS = always_busy("blockers", _WORKERS, block_us=50_000)
# A pair for each of two workers. With more, the time in the run queue hides the time to poll.
_CHATTER = calls("chatter", 2, 1, Tier("peers", 2))

ROWS = [
    _row(
        "contention/hub",
        _c("tiers", replace(_SENDERS, notify="hub", notifications=20), _HUB),
        percentiles("hub."),
    ),
    _row(
        "contention/blocking-hub",
        _c("tiers", _SENDERS, Tier("hub", 1, "thread", rate=400, burst=1, block_us=2_000)),
        percentiles("hub."),
    ),
    _row(
        "contention/logger",
        replace(
            _c("log_delay", services=_SENDERS.services, block_us=_SENDERS.block_us, lines=20),
            stock_logger=True,
        ),
        percentiles(),
    ),
    _row(
        "contention/send-then-call",
        Program("lua", "send_then_call", {"thread": 2, "services": 100, "hops": 3, "payload": 0}),
        percentiles(),
    ),
    _row(
        "contention/datagrams",
        _c("datagrams", _BLOCKERS, rate=120_000, payload=100),
        _percentage("delivered", higher_is_better=True),
    ),
    _row("contention/timer-gap", _c("read_burst", connections=200, payload=1 << 20), _MEDIAN),
    _row(
        "contention/blocking-pool",
        _c("tiers", *calls("caller", 1, _WORKERS, Tier("pool", _WORKERS, block_us=50))),
        (Metric("/s", itemgetter("pool.rate")),),
    ),
    _row(
        "contention/echo",
        _c("tcp_beside_tiers", *_CHATTER, thread=2, mode="echo", services=1),
        percentiles(),
        Program("rust", "load_paced", {"connections": 1, "rate": 1_000, "payload": 64}),
    ),
    _row(
        "contention/busy-service",
        _c("busy_service", work_us=5),
        _percentage("overhead", higher_is_better=False),
    ),
    _row("contention/used-memory", _c("used_memory", thread=64), _MEDIAN),
    *(
        _emulation(source, processors, percent)
        for source in ("timer", "socket", "thread")
        for processors in (16, 64)
        for percent in (30, 60, 90)
    ),
]
