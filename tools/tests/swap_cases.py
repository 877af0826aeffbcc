"""tools/skynet-swap on any built tree: the mock, or a copy of a real one."""

from __future__ import annotations

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from support import (
    attempt,
    compile_module,
    expect_changes,
    expect_in,
    expect_probe_runs,
    expect_refusal,
    probe_config,
    snapshot,
    succeed,
)

from testkit import ROOT, Node

SWAP = ROOT / "tools" / "skynet-swap"
BACKUP = "skynet.before-swap"


@dataclass
class Tree:
    path: Path
    alloc: str
    modules: Path  # holds probe.so

    @property
    def executable(self) -> Path:
        return self.path / "skynet"

    def swap(self, *options: str, **env: str) -> str:
        return succeed([SWAP, *options, self.path], self.path.parent, env)

    def refuses(self, options: list[str], *message: str, **env: str) -> None:
        """The command fails with this message, and leaves the tree as it was."""
        before = snapshot(self.path)
        expect_refusal(attempt([SWAP, *options, self.path], self.path.parent, env), *message)
        expect_changes(before, self.path)

    def expect_our_core(self, executable: str = "skynet") -> None:
        expect_in(succeed([self.path / executable, "--version"], self.path), "libskynet")
        expect_probe_runs([self.path / executable], self.modules)

    def add_module(self, output: Path, code: str) -> None:
        source = self.path.parent / "module.c"
        source.write_text(code)
        output.parent.mkdir(exist_ok=True)
        compile_module(source, output)


def calling(function: str) -> str:
    return f"void {function}(void); void use(void) {{ {function}(); }}"


def test_changes_one_file_and_undo_restores_it(tree):
    tree.executable.chmod(0o750)
    before = snapshot(tree.path)
    expect_in(tree.swap(), f"allocator    {tree.alloc}\n")
    expect_changes(before, tree.path, "skynet", BACKUP)
    assert tree.executable.stat().st_mode & 0o777 == 0o750
    assert "libskynet" not in succeed(["readelf", "--dynamic", "skynet"], tree.path)
    tree.expect_our_core()
    tree.swap("--undo")
    expect_changes(before, tree.path)
    expect_in(tree.swap("--undo"), "is not swapped")
    expect_changes(before, tree.path)


def test_second_swap_keeps_the_original(tree):
    before = snapshot(tree.path)
    tree.swap("--link", "shared")
    expect_in(succeed(["readelf", "--dynamic", "skynet"], tree.path), "[libskynet.so.0]")
    tree.expect_our_core()
    tree.swap()
    tree.expect_our_core()
    tree.swap("--undo")
    expect_changes(before, tree.path)


def test_under_a_running_node(tree):
    tree.swap()
    config = probe_config(tree.path.parent, tree.modules, "wait")
    with Node([tree.executable, config], tree.path) as node:
        node.wait_for("probe: wait")
        tree.swap("--link", "shared")
        tree.swap("--undo")
        assert "done" not in node.stdout
        node.process.stdin.close()
        outcome = node.wait()
    assert outcome.status == 0, outcome
    expect_in(outcome.stdout, "probe: done")


def test_several_at_once(tree):
    before = snapshot(tree.path)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda options: tree.swap(*options), [[], [], ["--undo"], []]))
    tree.swap("--undo")
    expect_changes(before, tree.path)


def test_missing_import(tree):
    tree.add_module(tree.path / "cservice/my fork.so", calling("skynet_record"))
    tree.refuses([], "cservice/my fork.so: skynet_record\n")


def test_import_that_another_module_provides(tree):
    tree.add_module(tree.path / "cservice/user.so", calling("skynet_record"))
    tree.add_module(tree.path / "cservice/provider.so", "void skynet_record(void) {}")
    tree.swap()
    tree.expect_our_core()


def test_modules_outside_the_tree(tree):
    tree.add_module(tree.path.parent / "luaclib/game.so", calling("skynet_record"))
    tree.refuses(["--modules", "luaclib"], "game.so: skynet_record")
    tree.refuses([], "game.so: skynet_record", LUA_CLIB_PATH="../luaclib")


def test_not_built(tree):
    tree.executable.unlink()
    tree.refuses([], "skynet does not exist", "make linux")
    tree.executable.write_text("#!/bin/sh\n")
    tree.refuses([], "is not a skynet executable")


def test_no_modules(tree):
    for module in tree.path.rglob("*.so"):
        module.unlink()
    tree.refuses([], "has no modules")


def test_failed_link_keeps_an_earlier_swap(tree):
    tree.swap()
    tree.refuses([], "did not link", CC="false")


def test_lost_original(tree):
    tree.swap()
    (tree.path / BACKUP).unlink()
    tree.refuses([], "its original", "is gone")
    tree.refuses(["--undo"], "its original", "is gone")


def test_undo_after_make_clean_restores_nothing(tree):
    tree.swap()
    tree.executable.unlink()
    tree.refuses(["--undo"], "skynet does not exist")


def test_own_build_path_and_lua(tree):
    (tree.path / "my out").mkdir()
    tree.executable.rename(tree.path / "my out/skynet")
    shutil.move(tree.path / "3rd/lua", tree.path.parent / "my lua")
    before = snapshot(tree.path)
    env = {}
    for name, value in [
        ("SKYNET_BUILD_PATH", "my out"),
        ("LUA_LIB", "../my lua/liblua.a"),
        ("LUA_INC", str(tree.path.parent / "my lua")),
    ]:
        tree.refuses([], name, **env)
        env[name] = value
    tree.swap(**env)
    tree.expect_our_core("my out/skynet")
    tree.swap("--undo", **env)
    expect_changes(before, tree.path)


def test_another_lua_than_the_executable_holds(tree):
    original = tree.executable.read_bytes()
    tree.executable.write_bytes(original.replace(b"LuaVersion: Lua 5.", b"LuaVersion: Lua 9."))
    tree.refuses([], "holds Lua 9.", "LUA_LIB")


def test_bad_options(tree):
    tree.refuses(["--link", "dynamic"], "static or shared")
    tree.refuses(["--alloc", "tcmalloc"], "jemalloc or system")
    tree.refuses(["--force"], "unknown option --force")


def test_through_make(tree):
    before = snapshot(tree.path)
    succeed(["make", "swap", f"SKYNET={tree.path}", "LINK=shared"], ROOT)
    expect_in(succeed(["readelf", "--dynamic", "skynet"], tree.path), f"/{tree.alloc}]")
    tree.expect_our_core()
    succeed(["make", "unswap", f"SKYNET={tree.path}"], ROOT)
    expect_changes(before, tree.path)
