"""Builds what the rows need, each part when it is first used, and makes their command lines."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cores import Engine, Variant
from model import Program, Settings

from testkit import ROOT, Setting, copy_tree, swap, write_config

BENCHES = ROOT / "benches"
_C_FLAGS = "-std=gnu11 -O2 -g -Wall -Wextra -Werror -shared -fPIC -fvisibility=hidden -pthread"
_SWAP_OPTIONS = {
    "static": ["--link", "static"],
    "shared": ["--link", "shared"],
    # The user's tree may be swapped already.
    "c-core": ["--undo"],
}


class StageError(Exception):
    """Something that the benchmark needs is missing or did not build."""


@dataclass(frozen=True)
class Command:
    words: Sequence[str | Path]
    cwd: Path

    def __str__(self) -> str:
        return f"cd {shlex.quote(str(self.cwd))} && {shlex.join(map(str, self.words))}"


def _build(words: Sequence[str | Path]) -> str:
    result = subprocess.run(words, cwd=ROOT, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise StageError(f"{shlex.join(map(str, words))} failed:\n{result.stderr}")
    return result.stdout


class Stage:
    def __init__(self, scratch: Path, build: Path, tree: Path | None) -> None:
        self.tree = tree
        self._scratch = scratch
        self._build = build
        self._copies: dict[Engine, Path] = {}

    def command(self, program: Program, variant: Variant, run: Settings, label: str) -> Command:
        """The command for `program` with the settings of this `run`. `label` names its files."""
        settings = {**program.settings, **run}
        if program.language == "rust":
            arguments = [f"{key}={value}" for key, value in settings.items()]
            return Command([self._rivals, program.name, *arguments], self._scratch)
        config = self._scratch / "configs" / label
        config.parent.mkdir(parents=True, exist_ok=True)
        write_config(config, {**self._node_settings(program), **variant.settings, **settings})
        executable = self._executable(variant.engine)
        return Command([executable, config], executable.parent)

    def _node_settings(self, program: Program) -> dict[str, Setting]:
        settings: dict[str, Setting] = {
            "harbor": 0,
            "cpath": f"{self._modules}/?.so;./cservice/?.so",
        }
        if program.stock_logger:
            log = self._scratch / "node.log"
            log.unlink(missing_ok=True)
            settings["logger"] = log
        else:
            settings["logservice"] = "quietlog"
        if program.language == "c":
            return {**settings, "bootstrap": f"bench {program.name}"}
        return {
            **settings,
            "start": program.name,
            "luaservice": f"./service/?.lua;{BENCHES}/lua/?.lua",
            "lua_path": f"./lualib/?.lua;{BENCHES}/lua/?.lua",
        }

    def _executable(self, engine: Engine) -> Path:
        if self.tree is None or engine == "built-in":
            executable = self._build / ("skynet-shared" if engine == "shared" else "skynet")
            if not executable.is_file():
                raise StageError(f"{executable} is missing; run make first")
            return executable
        if engine not in self._copies:
            copy = copy_tree(self.tree, self._scratch / engine)
            allocator = [] if engine == "c-core" else ["--alloc", self._build.name]
            swap(copy, *_SWAP_OPTIONS[engine], *allocator)
            self._copies[engine] = copy
        return self._copies[engine] / "skynet"

    @cached_property
    def _modules(self) -> Path:
        """One library under three names, so that its modules share their state."""
        folder = self._scratch / "modules"
        folder.mkdir()
        compiler = shlex.split(os.environ.get("CC", "cc"))
        sources = sorted((BENCHES / "c").glob("*.c"))
        _build([*compiler, *_C_FLAGS.split(), "-Iinclude", *sources, "-o", folder / "bench.so"])
        for module in ("actor", "quietlog"):
            (folder / f"{module}.so").symlink_to("bench.so")
        return folder

    @cached_property
    def _rivals(self) -> Path:
        cargo = os.environ.get("CARGO", "cargo")
        options = ["--release", "--package=rivals", "--message-format=json-render-diagnostics"]
        messages = map(json.loads, _build([cargo, "build", *options]).splitlines())
        return next(Path(each["executable"]) for each in messages if each.get("executable"))
