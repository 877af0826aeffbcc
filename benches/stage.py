"""Builds what the rows need, each part when it is first used, and makes their command lines."""

import json
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from testkit import ROOT
from testkit.compiler import INCLUDE, Cache
from testkit.config import Setting, write_config
from testkit.cores import Cores
from testkit.process import output_of

from .model import Program, Settings
from .variants import Engine, Variant

BENCHES = ROOT / "benches"
_C_FLAGS = ["-std=gnu11", "-O2", "-g", "-fvisibility=hidden", "-pthread", f"-I{INCLUDE}"]


@dataclass(frozen=True)
class Command:
    words: Sequence[str | Path]
    cwd: Path

    def __str__(self) -> str:
        return f"cd {shlex.quote(str(self.cwd))} && {shlex.join(map(str, self.words))}"


class Stage:
    def __init__(self, scratch: Path, build: Path, tree: Path | None) -> None:
        self.tree = tree
        # The stock logger's file.
        self.log = scratch / "node.log"
        self._scratch = scratch
        self._cores = Cores(build, tree, Cache(scratch))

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
            self.log.unlink(missing_ok=True)
            settings["logger"] = self.log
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
            return self._cores.ours("skynet-shared" if engine == "shared" else "skynet").executable
        if engine == "c-core":
            return self._cores.c_core.executable
        return self._cores.swapped("--link", engine, "--alloc", self._cores.build.name).executable

    @cached_property
    def _modules(self) -> Path:
        """One library under three names, so that its modules share their state."""
        folder = self._scratch / "modules"
        folder.mkdir()
        first, *others = sorted((BENCHES / "c").glob("*.c"))
        library = self._cores.cache.module(first, *others, *_C_FLAGS)
        for module in ("bench", "actor", "quietlog"):
            (folder / f"{module}.so").symlink_to(library)
        return folder

    @cached_property
    def _rivals(self) -> Path:
        cargo = os.environ.get("CARGO", "cargo")
        options = ["--release", "--package=rivals", "--message-format=json-render-diagnostics"]
        messages = map(json.loads, output_of([cargo, "build", *options], ROOT).splitlines())
        return next(Path(each["executable"]) for each in messages if each.get("executable"))
