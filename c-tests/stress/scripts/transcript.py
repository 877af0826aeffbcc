"""A socket script's steps, with the trace that the model expects of them."""

from __future__ import annotations

import random
import string
from itertools import cycle

SERVICES = ["script", "ann", "bob"]
SCRIPT = 0


class Transcript:
    def __init__(self, seed: int, features: frozenset[str]) -> None:
        self.random = random.Random(seed)
        self.features = features
        self.half_close = "HALF_CLOSE" in features
        self.steps: list[str] = []
        self.expected: list[str] = []
        self._last_id = 1  # the player's own
        self._letters = cycle(string.ascii_letters)

    def new_id(self) -> int:
        self._last_id += 1
        return self._last_id

    def anyone(self) -> int:
        return self.random.randrange(len(SERVICES))

    def some_bytes(self) -> str:
        """A run of one letter, unlike the runs before and after it."""
        return next(self._letters) * self.random.randint(1, 40)

    def step(self, step: str, *results: str) -> None:
        self.steps.append(step)
        self.expected += [f"> {step}", *results]

    def event(self, service: int, kind: str, socket_id: int, text: str = "") -> None:
        self.step(f"event {service}", event_line(service, kind, socket_id, text=text))


def event_line(
    service: int, kind: str, socket_id: int, ud: int = 0, buffer: str = "NULL", text: str = ""
) -> str:
    return f'{SERVICES[service]} <- {kind} id {socket_id} ud {ud} buffer {buffer} text "{text}"'
