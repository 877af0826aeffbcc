"""An installed libskynet, used from a folder outside the checkout as the docs describe."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from pathlib import Path

from support import (
    CC,
    PROBE_SOURCE,
    compile_module,
    expect_changes,
    expect_in,
    expect_probe_runs,
    mock_tree,
    snapshot,
    succeed,
)

from testkit import Skip, copy_tree

EMBED_SOURCE = Path(__file__).resolve().parent / "embed.c"


@dataclass
class Installation:
    prefix: Path
    wrapper: list[str]  # runs a program on the platform under test
    lua: Path
    real_tree: Path | None
    folder: Path

    def pkg_config(self, *options: str) -> list[str]:
        env = {"PKG_CONFIG_PATH": str(self.prefix / "lib/pkgconfig")}
        return shlex.split(succeed(["pkg-config", *options, "skynet"], self.folder, env))

    def build_probe(self) -> None:
        compile_module(PROBE_SOURCE, self.folder / "probe.so", *self.pkg_config("--cflags"))

    def expect_embeds(self, *libraries: str) -> str:
        """Links and runs a program with `libraries`, and returns its dynamic section."""
        self.build_probe()
        program = self.folder / "embed"
        options = [*self.pkg_config("--cflags"), *libraries]
        succeed([*CC, "-o", program, EMBED_SOURCE, *options], self.folder)
        settings = ["harbor=0", "cpath=./?.so", "bootstrap=probe harbor"]
        output = succeed([*self.wrapper, program, *settings], self.folder)
        expect_in(output, "probe: harbor=0\n", "probe: done\n")
        return succeed(["readelf", "--dynamic", program], self.folder)

    def expect_swaps(self, tree: Path, *report: str) -> None:
        self.build_probe()
        # Through a link, as when only the command is on PATH.
        command = self.folder / "skynet-swap"
        command.symlink_to(self.prefix / "bin/skynet-swap")
        succeed([command, "--undo", tree], self.folder)
        before = snapshot(tree)
        for link in ("static", "shared"):
            output = succeed([command, "--link", link, tree], self.folder)
            expect_in(output, *report)
            expect_probe_runs([*self.wrapper, tree / "skynet"], self.folder)
        expect_in(output, f"needs {self.prefix}/")
        succeed([command, "--undo", tree], self.folder)
        expect_changes(before, tree)


def test_service_builds_with_pkg_config_and_runs(installed):
    installed.build_probe()
    expect_probe_runs([*installed.wrapper, installed.prefix / "bin/skynet"], installed.folder)


def test_shared_library_embeds(installed):
    rpath = f"-Wl,-rpath,{installed.prefix / 'lib'}"
    expect_in(installed.expect_embeds(*installed.pkg_config("--libs"), rpath), "[libskynet.so.0]")


def test_static_library_embeds(installed):
    options = installed.pkg_config("--libs", "--static")
    options[options.index("-lskynet")] = "-l:libskynet.a"
    assert "[libskynet.so.0]" not in installed.expect_embeds("-rdynamic", *options)


def test_swap_of_a_jemalloc_tree(installed):
    tree = mock_tree(installed.folder, installed.lua, "jemalloc")
    installed.expect_swaps(tree, "allocator    jemalloc\n")


def test_swap_of_a_tree_without_jemalloc(installed):
    tree = mock_tree(installed.folder, installed.lua, "system")
    installed.expect_swaps(tree, "allocator    system\n")


def test_swap_of_a_real_tree(installed):
    if installed.real_tree is None:
        raise Skip("no tree was given")
    installed.expect_swaps(copy_tree(installed.real_tree, installed.folder / "skynet"))
