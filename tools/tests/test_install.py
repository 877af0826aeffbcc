"""An installed libskynet, used from a folder outside the checkout as the docs describe."""

import shlex
import shutil
from pathlib import Path

import pytest
import trees
from trees import expect_changes, expect_in, snapshot

from testkit import ROOT
from testkit.compiler import cc
from testkit.config import write_config
from testkit.cores import copy_tree
from testkit.process import output_of

USES_A_C_MODULE = """
local skynet, tally = require "skynet.manager", require "tally"
print("the sum is " .. tally.new():add(42) .. " in " .. tally.address())
skynet.abort()
"""


@pytest.fixture(scope="module")
def unpacked(pytestconfig, tmp_path_factory):
    folder, tarball = tmp_path_factory.mktemp("dist"), pytestconfig.option.tarball
    if tarball is None:
        output_of(["make", "dist", f"DIST_DIR={folder}"], ROOT)
        (tarball,) = folder.glob("libskynet-*.tar.gz")
    prefix = folder / "unpacked here"
    prefix.mkdir()
    output_of(["tar", "--strip-components=1", "-xzf", tarball], prefix)
    return prefix


@pytest.fixture(scope="module")
def cloned(tmp_path_factory):
    """Installed from a clone, which is then deleted."""
    folder = tmp_path_factory.mktemp("clone")
    clone, prefix = folder / "a clone", folder / "prefix"
    output_of(["git", "clone", ROOT.as_uri(), clone])
    output_of(["make", "install", f"PREFIX={prefix}"], clone)
    output_of(["make", "clean"], clone)
    shutil.rmtree(clone)
    return prefix


class Installation:
    def __init__(self, prefix, wrapper, built, folder):
        self.prefix, self.wrapper, self.folder = prefix, wrapper, folder
        self.probe = trees.build_probe(built, *self.pkg_config("--cflags"))

    def pkg_config(self, *options, package="skynet"):
        env = {"PKG_CONFIG_PATH": str(self.prefix / "lib/pkgconfig")}
        return shlex.split(output_of(["pkg-config", *options, package], self.folder, env))

    def expect_embeds(self, *libraries):
        """Links and runs a program with `libraries`, and returns its dynamic section."""
        program, source = self.folder / "embed", Path(__file__).with_name("embed.c")
        cc("-o", program, source, *self.pkg_config("--cflags"), *libraries)
        (self.folder / "probe.so").symlink_to(self.probe)
        settings = ["harbor=0", "cpath=./?.so", "bootstrap=probe harbor"]
        output = output_of([*self.wrapper, program, *settings], self.folder)
        expect_in(output, "probe: harbor=0\n", "probe: done\n")
        return output_of(["readelf", "--dynamic", program])

    def expect_swaps(self, tree, *report):
        # Through a link, as when only the command is on PATH.
        command = self.folder / "skynet-swap"
        command.symlink_to(self.prefix / "bin/skynet-swap")
        output_of([command, "--undo", tree], self.folder)
        before = snapshot(tree)
        for link in ("static", "shared"):
            output = output_of([command, "--link", link, tree], self.folder)
            expect_in(output, *report)
            trees.expect_probe_runs([*self.wrapper, tree / "skynet"], self.probe)
        expect_in(output, f"needs {self.prefix}/")
        output_of([command, "--undo", tree], self.folder)
        expect_changes(before, tree)


@pytest.fixture(
    params=[
        pytest.param("unpacked", marks=pytest.mark.dist),
        pytest.param("cloned", marks=pytest.mark.clone),
    ]
)
def installed(request, built, tmp_path):
    prefix = request.getfixturevalue(request.param)
    return Installation(prefix, request.config.option.wrapper, built, tmp_path)


def test_service_builds_with_pkg_config_and_runs(installed):
    trees.expect_probe_runs([*installed.wrapper, installed.prefix / "bin/skynet"], installed.probe)


def test_lua_module_builds_with_pkg_config_and_runs(installed, tmp_path):
    source = ROOT / "lua-bindings/tests/built_in/tally.c"
    flags = installed.pkg_config("--cflags", package="skynet-lua")
    included = cc("-shared", "-fPIC", "-MD", "-MF-", "-o", tmp_path / "tally.so", source, *flags)
    # The machine may have Lua headers of its own.
    expect_in(included, "/include/skynet/lua/lua.h", "/include/skynet/lua/luaconf.h")
    (tmp_path / "main.lua").write_text(USES_A_C_MODULE)
    config = write_config(tmp_path / "config", {"luaservice": "./?.lua", "lua_cpath": "./?.so"})
    output = output_of([*installed.wrapper, installed.prefix / "bin/skynet", config], tmp_path)
    expect_in(output, "the sum is 42 in :")


def test_shared_library_embeds(installed):
    rpath = f"-Wl,-rpath,{installed.prefix / 'lib'}"
    expect_in(installed.expect_embeds(*installed.pkg_config("--libs"), rpath), "[libskynet.so.0]")


def test_static_library_embeds(installed):
    options = installed.pkg_config("--libs", "--static")
    options[options.index("-lskynet")] = "-l:libskynet.a"
    assert "[libskynet.so.0]" not in installed.expect_embeds("-rdynamic", *options)


@pytest.mark.parametrize("alloc", ["jemalloc", "system"])
def test_swap_of_a_mock_tree(installed, cores, tmp_path, alloc):
    installed.expect_swaps(trees.mock_tree(cores, tmp_path, alloc), f"allocator    {alloc}\n")


def test_swap_of_a_real_tree(installed, cores, tmp_path):
    installed.expect_swaps(copy_tree(cores.original_tree, tmp_path / "skynet"))


@pytest.mark.dist
def test_install_writes_what_the_tarball_holds_and_uninstall_removes_it(request, tmp_path):
    if request.config.option.tarball:
        pytest.skip("the tarball was not made from this build")
    destdir = tmp_path / "stage's $HOME"
    variables = [f"DESTDIR={destdir}", "PREFIX=/opt/my skynet"]
    prefix = destdir / "opt/my skynet"
    for _ in range(2):
        output_of(["make", "install", *variables], ROOT)
    assert snapshot(prefix).keys() == snapshot(request.getfixturevalue("unpacked")).keys()

    others = {prefix / "lib/libother.so", prefix / "include/skynet/mine.h"}
    for other in others:
        other.touch()
    output_of(["make", "uninstall", *variables], ROOT)
    assert {path for path in destdir.rglob("*") if path.is_symlink() or not path.is_dir()} == others
    assert not (prefix / "include/skynet/lua").exists()
