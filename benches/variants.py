"""What a row can run on."""

import os
from dataclasses import dataclass, field
from typing import Literal

from .model import Settings

Engine = Literal["static", "shared", "built-in", "c-core", "tokio", "limit"]


@dataclass(frozen=True)
class Variant:
    """One way to run a core. A core with several is credited with the best of them."""

    core: str
    engine: Engine
    label: str = ""
    settings: Settings = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{self.core}-{self.label}" if self.label else self.core


PROCESSORS = len(os.sched_getaffinity(0))
# 8 is among them because only the C core's workers from the fifth on take messages in batches.
_BEST_WORKER_COUNTS = sorted({1, 2, 8, PROCESSORS})

C_CORE_DEFAULT = Variant("default", "c-core")

VARIANTS = [
    Variant("ours", "static"),
    Variant("shared", "shared"),
    Variant("ours-64", "static", settings={"thread": 64}),
    Variant("ours-2", "static", settings={"thread": 2}),
    Variant("built-in", "built-in"),
    C_CORE_DEFAULT,
    *(
        Variant("best", "c-core", f"{count}w", {"thread": count, "profile": "false"})
        for count in _BEST_WORKER_COUNTS
    ),
    Variant("tokio", "tokio", "ct", {"runtime": "current_thread"}),
    Variant("tokio", "tokio", "mt", {"runtime": "multi_thread"}),
    Variant("limit", "limit"),
]

CORES = {
    "ours": "this core, linked statically, on default settings (8 workers, profiling on)",
    "shared": "the same from libskynet.so",
    "ours-64": "ours with thread = 64",
    "ours-2": "ours with thread = 2",
    "built-in": "build/skynet with its own Lua layer, on default settings",
    "default": "the tree's C core on default settings",
    "best": "the C core with profiling off and the best of "
    + ", ".join(f"{count}w" for count in _BEST_WORKER_COUNTS)
    + " (workers)",
    "tokio": "tasks and channels on the better runtime: ct (current-thread) or mt (multi-thread)",
    "limit": "a bare loop on one thread: lock, malloc, call and free, or epoll, read and write "
    "(spinning, for one packet in flight)",
}
