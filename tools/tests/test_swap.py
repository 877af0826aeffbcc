"""tools/skynet-swap, on the mock tree and on a copy of a real one."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest
import trees
from trees import expect_changes, expect_in, expect_refusal, make_mock, snapshot

from testkit import ROOT
from testkit.compiler import cc
from testkit.cores import SWAP, copy_tree, swap
from testkit.process import Node, output_of, run

BACKUP = "skynet.before-swap"


@dataclass
class Tree:
    path: Path
    alloc: str
    probe: Path

    @property
    def executable(self):
        return self.path / "skynet"

    def swap(self, *options, **env):
        return output_of([SWAP, *options, self.path], self.path.parent, env)

    def refuses(self, options, *message, **env):
        """The command fails with this message, and leaves the tree as it was."""
        before = snapshot(self.path)
        expect_refusal(run([SWAP, *options, self.path], self.path.parent, env), *message)
        expect_changes(before, self.path)

    def expect_our_core(self, executable="skynet"):
        expect_in(output_of([self.path / executable, "--version"], self.path), "libskynet")
        trees.expect_probe_runs([self.path / executable], self.probe)

    def add_module(self, output, code):
        source = self.path.parent / "module.c"
        source.write_text(code)
        output.parent.mkdir(exist_ok=True)
        cc("-shared", "-fPIC", source, "-o", output)


@pytest.fixture(params=["mock", "real"])
def tree(request, cores, built, tmp_path):
    if request.param == "mock":
        path, alloc = trees.mock_tree(cores, tmp_path, cores.build.name), cores.build.name
    else:
        path = copy_tree(cores.original_tree, tmp_path / "skynet")
        alloc = swap(path, "--print-alloc").strip()
    return Tree(path, alloc, trees.build_probe(built))


def calling(function):
    return f"void {function}(void); void use(void) {{ {function}(); }}"


def test_changes_one_file_and_undo_restores_it(tree):
    tree.executable.chmod(0o750)
    before = snapshot(tree.path)
    expect_in(tree.swap(), f"allocator    {tree.alloc}\n")
    expect_changes(before, tree.path, "skynet", BACKUP)
    assert tree.executable.stat().st_mode & 0o777 == 0o750
    assert "libskynet" not in output_of(["readelf", "--dynamic", "skynet"], tree.path)
    tree.expect_our_core()
    tree.swap("--undo")
    expect_changes(before, tree.path)
    expect_in(tree.swap("--undo"), "is not swapped")
    expect_changes(before, tree.path)


def test_second_swap_keeps_the_original(tree):
    before = snapshot(tree.path)
    tree.swap("--link", "shared")
    expect_in(output_of(["readelf", "--dynamic", "skynet"], tree.path), "[libskynet.so.0]")
    tree.expect_our_core()
    tree.swap()
    tree.expect_our_core()
    tree.swap("--undo")
    expect_changes(before, tree.path)


def test_under_a_running_node(tree):
    tree.swap()
    config = trees.probe_config(tree.path.parent, tree.probe, "wait")
    with Node([tree.executable, config], tree.path) as node:
        node.wait_for("probe: wait")
        tree.swap("--link", "shared")
        tree.swap("--undo")
        assert "done" not in node.stdout
        node.stdin.close()
        node.wait().expect(0, stdout="probe: done")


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
    output_of(["make", "swap", f"SKYNET={tree.path}", "LINK=shared"], ROOT)
    expect_in(output_of(["readelf", "--dynamic", "skynet"], tree.path), f"/{tree.alloc}]")
    tree.expect_our_core()
    output_of(["make", "unswap", f"SKYNET={tree.path}"], ROOT)
    expect_changes(before, tree.path)


# ---- These edit or rebuild the tree, so they run on the mock only.

on_the_mock = pytest.mark.parametrize("tree", ["mock"], indirect=True)
# A flag's value, the file that shows it, and that file's text.
DIALECT_EVIDENCE = [
    (1, "skynet_harbor.h", "struct remote_message {\r\n int sz; // int type;\r\n};\nint type;"),
    (2, "socket_info.h", "#define SOCKET_INFO_CLOSING 5\nstruct socket_info { /* reading */ };"),
    (4, "socket_info.h", "struct socket_info\n{\n\tuint8_t reading;\n};"),
    (2 | 4, "socket_info.h", None),
    (8, "skynet_server.h", "uint32_t\nskynet_context_new(const char *, const char *);"),
    (16, "malloc_hook.h", "void memory_info_dump(void);"),
    (32, "skynet_server.c", "void drop_message(void) { bounce(PTYPE_ERROR, 0, NULL); }"),
    (64, "skynet_socket.h", "void skynet_socket_send_lowpriority(int id);"),
]


def touch_source(tree):
    """Makes a source newer than the original, however coarse the file system's clock is."""
    for name in ("skynet", BACKUP):
        if (tree.path / name).exists():
            os.utime(tree.path / name, (0, 0))
    (tree.path / "skynet-src/skynet_server.c").touch()


def rebuild(tree):
    touch_source(tree)
    make_mock(tree.path, "MYCFLAGS=-DBUILD_NUMBER=2")


@on_the_mock
def test_dialect_is_read_from_the_headers(tree):
    expect_in(tree.swap(), "dialect 0,")
    for flags, name, text in DIALECT_EVIDENCE:
        path = tree.path / "skynet-src" / name
        kept = path.read_bytes()
        if text is None:
            path.unlink()
        else:
            path.write_text(text)
        expect_in(tree.swap(), f"dialect {flags},")
        path.write_bytes(kept)


@on_the_mock
def test_allocator_is_kept_unless_named(tree):
    other, flags = ("system", "") if tree.alloc == "jemalloc" else ("jemalloc", "-DWITH_JEMALLOC")
    tree.executable.unlink()
    make_mock(tree.path, f"MYCFLAGS={flags}")
    assert tree.swap("--print-alloc") == f"{other}\n"
    tree.swap("--alloc", tree.alloc)
    exports = output_of(["nm", "--dynamic", "--defined-only", "skynet"], tree.path).split()
    assert ("malloc" in exports) == (tree.alloc == "jemalloc")
    assert tree.swap("--print-alloc") == f"{other}\n"


@on_the_mock
def test_import_from_a_forked_core(tree):
    tree.add_module(tree.path / "cservice/fork.so", calling("fork_feature"))
    tree.refuses([], "cservice/fork.so: fork_feature\n")


@on_the_mock
def test_make_with_nothing_to_do_keeps_the_swap(tree):
    tree.swap()
    make_mock(tree.path)
    tree.expect_our_core()


@on_the_mock
def test_swap_hides_no_rebuild_that_was_due(tree):
    touch_source(tree)
    expect_in(tree.swap(), "sources are newer")
    make_mock(tree.path, "MYCFLAGS=-DBUILD_NUMBER=2")
    assert output_of([tree.executable], tree.path) == "mock core, build 2\n"


@on_the_mock
def test_swap_after_a_rebuild_keeps_the_new_original(tree):
    tree.swap()
    rebuild(tree)
    tree.swap("--alloc", tree.alloc)
    tree.expect_our_core()
    tree.swap("--undo")
    assert output_of([tree.executable], tree.path) == "mock core, build 2\n"


@on_the_mock
def test_undo_after_a_rebuild_restores_nothing(tree):
    tree.swap()
    rebuild(tree)
    before = snapshot(tree.path)
    expect_in(tree.swap("--undo"), "was rebuilt")
    expect_changes(before, tree.path, BACKUP)
