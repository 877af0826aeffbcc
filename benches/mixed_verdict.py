"""Says in what respects one run of a mixed load was worse than another."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from .mixed_loads import Load
from .mixed_tiers import TICKS_PER_SECOND, Tier
from .model import Readings

# The margins are guesses, checked by running the C core against itself on a busy machine.
_LEAST_THROUGHPUT_RATIO = 0.8
_MOST_TAIL_RATIO = 1.5
# Tails that differ by less are the kernel's doing.
_TAIL_SLACK_SECONDS = 0.001
# A tier is sustained if its backlog grows by less than this share of what it is offered. The
# backlog of a hub that the C core sustains swings by 0.3 s of work, this share of a window.
_SUSTAINED_GROWTH = 0.2
# How much more of that share ours may leave.
_GROWTH_SLACK = 0.05

Respect = Literal["throughput", "backlog growth", "tail latency"]


@dataclass(frozen=True)
class Finding:
    tier: Tier
    respect: Respect


def _offered(load: Load, tier: Tier, readings: Readings) -> float:
    """Requests a second."""
    offered = readings[f"{tier.name}.arrivals"]
    if tier.source == "timer":
        offered += tier.services * TICKS_PER_SECOND / tier.ticks
    for sender in load.tiers:
        each = (sender.next == tier.name) + (sender.notify == tier.name) * sender.notifications
        offered += each * readings[f"{sender.name}.rate"]
    return offered


def _is_closed_loop(load: Load, tier: Tier) -> bool:
    return any(each.source == "loop" and tier.name in (each.name, each.next) for each in load.tiers)


def measure(load: Load, finding: Finding, readings: Readings) -> float:
    """Requests a second, the share of the offered ones that was left waiting, or seconds."""
    tier = finding.tier
    if finding.respect == "tail latency":
        return readings[f"{tier.name}.worst_p99"]
    served = readings[f"{tier.name}.rate"]
    if finding.respect == "throughput":
        return served
    offered = _offered(load, tier, readings)
    # A closed loop's backlog is bounded by its tokens.
    return 1 - served / offered if offered > served and not _is_closed_loop(load, tier) else 0


def _is_sustained(load: Load, tier: Tier, readings: Readings) -> bool:
    """A tier that is fed by an overloaded one is spared part of its load, and does not count."""
    if _is_closed_loop(load, tier):
        return True
    senders = (each for each in load.tiers if tier.name in (each.next, each.notify))
    growth = measure(load, Finding(tier, "backlog growth"), readings)
    return growth < _SUSTAINED_GROWTH and all(_is_sustained(load, s, readings) for s in senders)


def _worse_respects(load: Load, tier: Tier, ours: Readings, theirs: Readings) -> Iterator[Respect]:
    def both(respect: Respect) -> tuple[float, float]:
        finding = Finding(tier, respect)
        return measure(load, finding, ours), measure(load, finding, theirs)

    our_rate, their_rate = both("throughput")
    if our_rate < their_rate * _LEAST_THROUGHPUT_RATIO:
        yield "throughput"
    # Under overload the backlog and the tail only repeat what the throughput says.
    if not _is_sustained(load, tier, theirs):
        return
    our_growth, their_growth = both("backlog growth")
    if our_growth > their_growth + _GROWTH_SLACK:
        yield "backlog growth"
    our_tail, their_tail = both("tail latency")
    if our_tail > their_tail * _MOST_TAIL_RATIO + _TAIL_SLACK_SECONDS:
        yield "tail latency"


def compare(load: Load, ours: Readings, theirs: Readings) -> list[Finding]:
    return [
        Finding(tier, respect)
        for tier in load.tiers
        for respect in _worse_respects(load, tier, ours, theirs)
    ]
