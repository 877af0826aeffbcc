"""A tree on the C core, its copy on ours, our built-in layer, and the ways of comparing them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Callable

from testkit import NodeError, Skip, copy_tree, expect_same_lines, swap, swapped_copy

# Every tagged release returns a pointer here.
_MASTER_SIGNATURE = "uint32_t skynet_context_new"


@dataclass(frozen=True)
class Core:
    name: str
    tree: Path
    # Our own executable. It takes the place of the tree's, and of the tree's whole Lua layer.
    executable: Path | None = None

    def mentions(self, path: str, text: str) -> bool:
        """Whether one of the tree's files holds `text`: trees between tags have no version."""
        file = self.tree / path
        return file.is_file() and text.encode() in file.read_bytes()

    @property
    def is_built_in(self) -> bool:
        return self.executable is not None

    @property
    def is_current(self) -> bool:
        """Whether it should behave as master does, where the expected traces were recorded."""
        return self.is_built_in or self.mentions("skynet-src/skynet_server.h", _MASTER_SIGNATURE)

    def require(self, path: str) -> None:
        if not (self.tree / path).exists():
            raise Skip(f"this release has no {path}")


@dataclass(frozen=True)
class Cores:
    """Each is None if the run lacks what it is made from; the cases that need it do not run."""

    stock: Core | None = None
    ours: Core | None = None
    built_in: Core | None = None


Case = Callable[[Cores], None]
# Runs something on one core, or on two nodes' cores, and returns what it saw. It must itself check
# that the run succeeded, or two equal failures would pass.
Observer = Callable[..., "list[str]"]


def prepare_cores(tree: Path, scratch: Path, *, control: bool) -> Cores:
    stock = Core("the C core", copy_tree(tree, scratch / "stock"))
    if stock.mentions("skynet", "skynet_set_dialect"):
        swap(stock.tree, "--undo")
    _move_listeners_to_loopback(stock.tree)
    if control:
        return Cores(stock, Core("the C core again", stock.tree))
    return Cores(stock, Core("our core", swapped_copy(stock.tree, scratch / "swapped")))


def with_built_in(cores: Cores, build: Path) -> Cores:
    tree = cores.stock.tree if cores.stock else build
    return replace(cores, built_in=Core("the built-in layer", tree, build.resolve() / "skynet"))


def _move_listeners_to_loopback(tree: Path) -> None:
    for folder in ("examples", "lualib", "service", "test"):
        for file in (tree / folder).rglob("*"):
            if file.is_file():
                file.write_bytes(file.read_bytes().replace(b'"0.0.0.0', b'"127.0.0.1'))


def on_each_core(observe: Observer) -> Case:
    """A case that passes when `observe(core)` sees the same on our core as on the C core."""
    return lambda cores: _compare(observe, (cores.stock,), [(cores.ours,)])


def on_each_layer(observe: Observer) -> Case:
    """The same for the built-in layer against the tree's Lua layer on the C core."""

    def case(cores: Cores) -> None:
        if not cores.stock.is_current:
            raise Skip("the built-in layer follows master, and this release is older")
        _compare(observe, (cores.stock,), [(cores.built_in,)])

    return case


def on_each_pairing(observe: Observer) -> Case:
    """The same for `observe(first, second)`: each pairing with our core against two C nodes."""

    def case(cores: Cores) -> None:
        stock, ours = cores.stock, cores.ours
        _compare(observe, (stock, stock), [(ours, stock), (stock, ours), (ours, ours)])

    return case


def _compare(
    observe: Observer, reference: tuple[Core, ...], candidates: list[tuple[Core, ...]]
) -> None:
    running = reference
    try:
        expected = observe(*reference)
        assert expected, "nothing was observed"
        for running in candidates:
            expect_same_lines(expected, observe(*running))
    except (AssertionError, NodeError, OSError) as error:
        names = " with ".join(core.name for core in running)
        raise AssertionError(f"on {names}: {error}") from error
