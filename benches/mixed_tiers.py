"""Describes a load for c/tiers.c: sets of like services, and the requests that pass between them.

For each tier a run reports NAME.rate, the requests served a second, and NAME.arrivals, those sent
by a thread. NAME.p50 and NAME.p99 are of the time that a request has waited, here and in the tiers
before, beyond its work. NAME.worst_p99 is that of the service that fared worst.
"""

from dataclasses import dataclass, fields, replace
from typing import Literal

from .model import Settings

TICKS_PER_SECOND = 100
US_PER_SECOND = 1_000_000


@dataclass(frozen=True)
class Tier:
    name: str
    services: int
    # Where requests come from:
    # - tiers: only from other tiers.
    # - loop: each service starts `tokens` of them, which `next` must lead back to it.
    # - timer: each service makes one every `ticks`.
    # - thread, socket: a foreign thread sends `rate` a second, `burst` at a time, as messages or
    #   on a TCP connection to each service. Each carries `payload` more bytes.
    source: Literal["tiers", "loop", "timer", "thread", "socket"] = "tiers"
    tokens: int = 0
    ticks: int = 0
    rate: int = 0
    burst: int = 0
    payload: int = 0
    # The work for each request: processor time, and then a sleep.
    compute_us: int = 0
    block_us: int = 0
    # After the work a service sends `notifications` new requests to the tier `notify`, and then
    # passes the request on to the tier `next`.
    notify: str = ""
    notifications: int = 0
    next: str = ""

    def __str__(self) -> str:
        values = ((each, getattr(self, each.name)) for each in fields(self)[1:])
        return " ".join(f"{each.name}={value}" for each, value in values if value != each.default)

    def describe(self) -> str:
        arriving = f"{self.rate}/s of {self.payload} B in bursts of {self.burst}"
        source = {
            "tiers": "",
            "loop": f"{self.tokens} in flight each",
            "timer": f"every {1000 * self.ticks // TICKS_PER_SECOND} ms",
            "thread": f"{arriving} from a thread",
            "socket": f"{arriving} over TCP",
        }[self.source]
        steps = [
            f"{self.services} service{'s' if self.services > 1 else ''}",
            source,
            f"compute {self.compute_us} µs" if self.compute_us else "",
            f"block {self.block_us} µs" if self.block_us else "",
            f"send {self.notifications} to {self.notify}" if self.notify else "",
            "repeat" if self.next == self.name else self.next and f"pass on to {self.next}",
        ]
        return ", ".join(filter(None, steps))


def settings_of(*tiers: Tier) -> Settings:
    names = " ".join(tier.name for tier in tiers)
    return {"tiers": names, **{f"tier_{tier.name}": str(tier) for tier in tiers}}


def always_busy(name: str, services: int, *, compute_us: int = 0, block_us: int = 0) -> Tier:
    """Services that each send themselves the next request."""
    return Tier(
        name, services, "loop", tokens=1, compute_us=compute_us, block_us=block_us, next=name
    )


def calls(name: str, callers: int, tokens: int, servers: Tier) -> tuple[Tier, Tier]:
    """`callers` services that each keep `tokens` calls to `servers` in flight."""
    calling = Tier(name, callers, "loop", tokens=tokens, next=servers.name)
    return calling, replace(servers, next=name)
