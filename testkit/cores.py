"""The executables that a node can run on: ours, and copies of a built skynet tree."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from . import ROOT
from .compiler import INCLUDE, Cache
from .process import ProcessError, output_of
from .releases import DEFAULT_GENERATION, GENERATIONS, Generation, our_features, tree_features

SWAP = ROOT / "tools" / "skynet-swap"


@dataclass(frozen=True)
class Core:
    name: str
    executable: Path
    features: frozenset[str]
    cache: Cache
    # A command that runs the executable, such as valgrind.
    wrapper: Sequence[str] = ()
    # Whose headers, modules and Lua it goes with. Without one they are ours.
    tree: Path | None = None

    @property
    def command(self) -> list[str | Path]:
        return [*self.wrapper, self.executable]

    @property
    def headers(self) -> list[Path]:
        if self.tree is None:
            return [INCLUDE]
        return [self.tree / "skynet-src", self.tree / os.environ.get("LUA_INC", "3rd/lua")]


def copy_tree(tree: Path, destination: Path) -> Path:
    """Copies a built tree to `destination`, which must not exist, on the tree's own C core.

    The copy's executable is at its top, also if $SKYNET_BUILD_PATH puts the original's elsewhere.
    """
    executable = tree / os.environ.get("SKYNET_BUILD_PATH", ".") / "skynet"
    if not executable.is_file():
        raise ProcessError(f"{tree} is not a built skynet tree: {executable} does not exist")
    # Links are followed, so that writing to the copy can never reach the original.
    bulky = shutil.ignore_patterns(".git", "*.o")
    shutil.copytree(tree, destination, ignore=bulky, ignore_dangling_symlinks=True)
    for file in (executable, executable.with_suffix(".before-swap")):
        if file.is_file():
            shutil.copy2(file, destination)
    swap(destination, "--undo")
    return destination


def swap(copy: Path, *options: str) -> str:
    return output_of([SWAP, *options, copy], env={"SKYNET_BUILD_PATH": "."})


def _copy_on_loopback(tree: Path, destination: Path) -> None:
    copy_tree(tree, destination)
    for folder in ("examples", "lualib", "service", "test"):
        for file in filter(Path.is_file, (destination / folder).rglob("*")):
            file.write_bytes(file.read_bytes().replace(b'"0.0.0.0', b'"127.0.0.1'))


class Missing(Exception):
    """This run has no such core. A test that asks for it is skipped."""


class Cores:
    """Each is made when it is first asked for. The user's own tree is only ever read."""

    def __init__(
        self, build: Path, tree: Path | None, cache_: Cache, wrapper: Sequence[str] = ()
    ) -> None:
        self.build, self.cache, self._tree, self._wrapper = build, cache_, tree, wrapper
        self.ours, self.swapped = cache(self._ours), cache(self._swapped)

    def _ours(self, name: str = "skynet", generation: Generation = DEFAULT_GENERATION) -> Core:
        executable = self.build / name
        if not executable.is_file():
            raise ProcessError(f"{executable} is missing; run make")
        features = our_features(generation, self.build / "skynet", self._wrapper)
        return Core(name, executable, features, self.cache, self._wrapper)

    def in_dialect_of(self, generation: Generation) -> Core:
        """We link these only in the Makefile's default folders: we cannot know how another was."""
        if generation == DEFAULT_GENERATION:
            return self.ours()
        name = f"skynet-dialect-{generation.dialect}"
        if self.build.parent == ROOT / "build":
            folder = f"build/{self.build.name}"
            goals = [f"{folder}/skynet-dialect-{each.dialect}" for each in GENERATIONS]
            self.cache.once("dialects", lambda _: output_of(["make", *goals], ROOT))
        elif not (self.build / name).is_file():
            raise Missing("the other dialects are not built")
        return self.ours(name, generation)

    @cached_property
    def original_tree(self) -> Path:
        if self._tree is None:
            raise Missing("it needs a built skynet tree (SKYNET=dir, or --tree=dir)")
        return self._tree

    @cached_property
    def c_core(self) -> Core:
        original = self.original_tree
        tree = self.cache.once("c-core", lambda copy: _copy_on_loopback(original, copy))
        features = tree_features(tree, self._wrapper)
        return Core("the C core", tree / "skynet", features, self.cache, tree=tree)

    def _swapped(self, *options: str) -> Core:
        """`options` go to skynet-swap."""
        original, features = self.original_tree, self.c_core.features

        def make(copy: Path) -> None:
            _copy_on_loopback(original, copy)
            swap(copy, *options)

        tree = self.cache.once("".join(["swapped", *options]), make)
        return Core("the swapped tree", tree / "skynet", features, self.cache, self._wrapper, tree)
