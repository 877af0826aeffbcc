"""Draws a mixed load from a seed. The same seed gives the same load on any machine.

The sizes to choose from are guesses that span what servers do, from microseconds to a slow query.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random

from .mixed_tiers import TICKS_PER_SECOND, US_PER_SECOND, Tier, always_busy, calls, settings_of
from .model import Program

# The most of one processor that an open-loop tier or a hub asks for. All of them together then fit
# two processors, so a backlog is the scheduler's doing.
_MAX_PROCESSOR_SHARE = 0.25
# What a flood's thread can send while it shares two processors with the node; a guess.
_MAX_FLOOD_BYTES_PER_SECOND = 100_000_000
# A hub's senders are slowed to this many messages a second, for the same reason.
_MAX_HUB_RATE = 100_000


@dataclass(frozen=True)
class Load:
    seed: int
    threads: int
    tiers: Sequence[Tier]

    @property
    def program(self) -> Program:
        return Program("c", "tiers", {"thread": self.threads, **settings_of(*self.tiers)})

    def __str__(self) -> str:
        lines = (f"  {tier.name}: {tier.describe()}" for tier in self.tiers)
        return "\n".join([f"seed {self.seed}: thread = {self.threads}", *lines])


def _affordable(compute_us: int, rate: float) -> int:
    return min(compute_us, int(_MAX_PROCESSOR_SHARE * US_PER_SECOND / rate))


def _blockers(random: Random, threads: int) -> Sequence[Tier]:
    services = random.choice([1, threads // 2, threads, 5 * threads])
    return [always_busy("blockers", services, block_us=random.choice([200, 2_000, 20_000]))]


def _pool(random: Random, threads: int) -> Sequence[Tier]:
    services = random.choice([2, threads, 2 * threads])
    pool = Tier("pool", services, block_us=random.choice([20, 50, 200, 1_000]))
    return calls("pool_caller", 1, services, pool)


def _computers(random: Random, threads: int) -> Sequence[Tier]:
    services = random.choice([1, 2, threads, 4 * threads])
    return [always_busy("computers", services, compute_us=random.choice([20, 200, 2_000]))]


def _chatter(random: Random, _threads: int) -> Sequence[Tier]:
    pairs = random.choice([1, 4, 20, 100])
    peers = Tier("chatter_peers", pairs, compute_us=random.choice([0, 2, 10]))
    return calls("chatter", pairs, random.choice([1, 1, 8]), peers)


def _hub(random: Random, threads: int) -> Sequence[Tier]:
    services, notifications = random.choice([4, 40, 100]), random.choice([1, 20, 100])
    per_lap = min(services, threads) * notifications
    work_us = max(random.choice([100, 1_000, 10_000]), per_lap * US_PER_SECOND // _MAX_HUB_RATE)
    if random.choice([True, False]):
        senders = always_busy("hub_senders", services, block_us=work_us)
    else:
        senders = always_busy("hub_senders", services, compute_us=work_us)
    compute_us = _affordable(random.choice([2, 10, 50]), per_lap * US_PER_SECOND / work_us)
    hub = Tier("hub", 1, compute_us=compute_us)
    return [replace(senders, notify=hub.name, notifications=notifications), hub]


def _timers(random: Random, _threads: int) -> Sequence[Tier]:
    services, ticks = random.choice([1, 50, 1_000]), random.choice([1, 3, 10])
    compute_us = _affordable(random.choice([0, 20, 500]), services * TICKS_PER_SECOND / ticks)
    return [Tier("timers", services, "timer", ticks=ticks, compute_us=compute_us)]


def _flood(random: Random, _threads: int) -> Sequence[Tier]:
    payload = random.choice([0, 1_000, 60_000])
    rate = min(random.choice([5_000, 20_000]), _MAX_FLOOD_BYTES_PER_SECOND // (payload + 1))
    flood = Tier(
        "flood",
        random.choice([1, 16, 200]),
        "socket" if random.choice([True, False]) else "thread",
        rate=rate,
        burst=random.choice([1, 20, 200]),
        payload=payload,
        compute_us=_affordable(random.choice([0, 5]), rate),
    )
    return [flood]


def _requests(random: Random, _threads: int) -> Sequence[Tier]:
    """Light traffic, whose latency the rest of the load should leave alone."""
    front = Tier(
        "front",
        random.choice([1, 10]),
        "socket" if random.choice([True, False]) else "thread",
        rate=random.choice([200, 1_000]),
        burst=1,
        next="backend",
    )
    backend = Tier("backend", random.choice([1, 10]), compute_us=random.choice([0, 20, 100]))
    if random.choice([True, False]):
        return [front, backend]
    return [replace(front, notify="audit", notifications=1), Tier("audit", 1), backend]


_INGREDIENTS: Sequence[Callable[[Random, int], Sequence[Tier]]] = [
    _blockers,
    _pool,
    _computers,
    _chatter,
    _hub,
    _timers,
    _flood,
    _requests,
]


def generate(seed: int) -> Load:
    random = Random(seed)
    threads = random.choice([2, 4, 8, 8, 16])
    ingredients = random.sample(_INGREDIENTS, random.randint(2, 4))
    return Load(seed, threads, [tier for make in ingredients for tier in make(random, threads)])
