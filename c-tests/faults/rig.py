"""Starts nodes for one case, in that case's own folder."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.compiler import Compiler

import testkit

CASES_DIR = Path(__file__).resolve().parent / "cases"
# The script of cases/faults.h, with a logger whose lines it can read.
SCRIPTED = {"bootstrap": "actor script", "logservice": "actor", "logger": "logger"}
# The C library would translate error texts, and a backtrace takes a wrapper many seconds.
_ENVIRONMENT = {"LC_ALL": "C", "RUST_BACKTRACE": "0"}

Settings = Mapping[str, testkit.Setting]


@dataclass(frozen=True)
class Rig:
    executable: Path
    wrapper: Sequence[str]
    features: frozenset[str]
    compiler: Compiler
    folder: Path

    def install(self, topic: str) -> Path:
        """Builds cases/TOPIC.c, and offers it under the name of each module that it defines."""
        source = CASES_DIR / f"{topic}.c"
        module = self.compiler.module(source, self.features)
        defined = re.findall(r"^EXPORT int (\w+)_init\(", source.read_text(), re.MULTILINE)
        for name in ["actor", "plain", *defined]:
            (self.folder / f"{name}.so").symlink_to(module)
        return module

    def configure(self, settings: Settings) -> Path:
        return testkit.write_config(self.folder / "config", {"cpath": "./?.so", **settings})

    def start(self, prefix: Sequence[str] = (), preload: Path | None = None) -> testkit.Node:
        """Starts a node on the last `configure`. `prefix` is a command that ends by running it."""
        env = {**_ENVIRONMENT, **({"LD_PRELOAD": str(preload)} if preload else {})}
        command = [*prefix, *self.wrapper, self.executable, "config"]
        return testkit.Node(command, self.folder, env=env)

    def run(self, settings: Settings, preload: Path | None = None) -> testkit.Outcome:
        self.configure(settings)
        with self.start(preload=preload) as node:
            return node.wait()

    def need_native_speed(self) -> None:
        if self.wrapper:
            raise testkit.Skip("a wrapper distorts the memory, time or limits that it relies on")


class Case(NamedTuple):
    name: str
    run: Callable[[Rig], None]


def expect(outcome: testkit.Outcome, status: int, *, stdout: str = "", stderr: str = "") -> None:
    """`stdout` and `stderr` are patterns to find there."""
    found = re.search(stdout, outcome.stdout) and re.search(stderr, outcome.stderr)
    assert outcome.status == status and found and "UNTRUE" not in outcome.stdout, (
        f"expected status {status}, stdout /{stdout}/, stderr /{stderr}/ and no UNTRUE claim; "
        f"got status {outcome.status}\n{outcome.stdout[-4000:]}{outcome.stderr[-2000:]}"
    )
