"""Tests `make dist`, `make install` and `make uninstall`; or a given tarball; or a clone."""

from __future__ import annotations

import argparse
import shlex
import shutil
import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import install_cases
from support import cases_of, run_cases, snapshot, succeed

from testkit import ROOT, Report, scratch_dir


def unpack(tarball: Path, folder: Path) -> Path:
    prefix = folder / "unpacked here"
    prefix.mkdir()
    succeed(["tar", "--strip-components=1", "-xzf", tarball], prefix)
    return prefix


def unpack_dist(folder: Path) -> Path:
    succeed(["make", "dist", f"DIST_DIR={folder}"], ROOT)
    (tarball,) = folder.glob("libskynet-*.tar.gz")
    return unpack(tarball, folder)


def install_clone(folder: Path) -> Path:
    """Installs from a clone, which is then deleted."""
    clone, prefix = folder / "a clone", folder / "prefix"
    succeed(["git", "clone", ROOT.as_uri(), clone], folder)
    succeed(["make", "install", f"PREFIX={prefix}"], clone)
    succeed(["make", "clean"], clone)
    shutil.rmtree(clone)
    return prefix


def expect_install_matches_tarball(folder: Path, unpacked: Path) -> None:
    destdir = folder / "stage's $HOME"
    variables = [f"DESTDIR={destdir}", "PREFIX=/opt/my skynet"]
    prefix = destdir / "opt/my skynet"
    for _ in range(2):
        succeed(["make", "install", *variables], ROOT)
    assert snapshot(prefix).keys() == snapshot(unpacked).keys()

    others = {prefix / "lib/libother.so", prefix / "include/skynet/mine.h"}
    for other in others:
        other.touch()
    succeed(["make", "uninstall", *variables], ROOT)
    left = {path for path in destdir.rglob("*") if path.is_symlink() or not path.is_dir()}
    assert left == others, left


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--tarball", type=Path, help="test this tarball")
    source.add_argument("--clone", action="store_true", help="test a clone of this repository")
    parser.add_argument("--tree", type=Path, help="a built skynet tree; only copies are changed")
    parser.add_argument("--wrapper", type=shlex.split, default=[], help="a prefix for each node")
    parser.add_argument("--lua", type=Path, default=ROOT / "build/lua", help="the mock tree's Lua")
    arguments = parser.parse_args()

    report = Report("install")
    with scratch_dir("install-test") as folder:
        if arguments.clone:
            prefix = install_clone(folder)
        elif arguments.tarball:
            prefix = unpack(arguments.tarball.resolve(), folder)
        else:
            prefix = unpack_dist(folder)
            with report.case("install writes what the tarball holds, and uninstall removes it"):
                expect_install_matches_tarball(folder, prefix)
        installed = partial(
            install_cases.Installation, prefix, arguments.wrapper, arguments.lua, arguments.tree
        )
        group = "clone" if arguments.clone else "tarball"
        run_cases(report, group, cases_of(install_cases), installed)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
