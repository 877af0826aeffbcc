"""Tests the launcher's config reader and the swap, on a mock tree and, if given, a real one."""

from __future__ import annotations

import argparse
import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import config_cases
import mock_swap_cases
import swap_cases
from support import PROBE_SOURCE, cases_of, compile_module, mock_tree, run_cases

from testkit import ROOT, Report, copy_tree, scratch_dir, swap, swapped_copy


def test_config(report: Report, group: str, executable: Path, modules: Path) -> None:
    launcher = partial(config_cases.Launcher, executable, modules)
    run_cases(report, group, cases_of(config_cases), launcher)


def test_without_tree(report: Report, build: Path, modules: Path) -> None:
    def mock(folder: Path) -> swap_cases.Tree:
        path = mock_tree(folder, build.parent / "lua", build.name)
        return swap_cases.Tree(path, build.name, modules)

    test_config(report, "config", build / "skynet", modules)
    run_cases(report, "swap, mock tree", cases_of(swap_cases) + cases_of(mock_swap_cases), mock)


def test_with_tree(report: Report, tree: Path, modules: Path) -> None:
    alloc = swap(tree, "--print-alloc").strip()

    def copy(folder: Path) -> swap_cases.Tree:
        path = copy_tree(tree, folder / "skynet")
        swap(path, "--undo")
        return swap_cases.Tree(path, alloc, modules)

    with scratch_dir("config-test") as folder:
        swapped = swapped_copy(tree, folder / "skynet")
        test_config(report, "config, the tree's Lua", swapped / "skynet", modules)
    run_cases(report, "swap, real tree", cases_of(swap_cases), copy)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="build/jemalloc or build/system")
    parser.add_argument("--tree", type=Path, help="a built skynet tree; only copies are changed")
    arguments = parser.parse_args()

    report = Report("tools")
    with scratch_dir("probe") as modules:
        compile_module(PROBE_SOURCE, modules / "probe.so", f"-I{ROOT / 'include'}")
        test_without_tree(report, arguments.build.resolve(), modules)
        if arguments.tree:
            test_with_tree(report, arguments.tree.resolve(), modules)
        else:
            report.skipped("config and swap, real tree", "no tree was given")
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
