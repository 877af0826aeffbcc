"""Scratch copies of a built skynet tree. The user's own tree is only ever read."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# Bulky, and read by neither a node nor the swap.
_LEFT_OUT = shutil.ignore_patterns(".git", "*.o")


class TreeError(Exception):
    """A tree could not be copied or swapped."""


@contextmanager
def scratch_dir(prefix: str) -> Iterator[Path]:
    """A temporary directory, removed with its contents when the block ends."""
    with tempfile.TemporaryDirectory(prefix=f"{prefix}-") as name:
        yield Path(name).resolve()


def copy_tree(tree: Path, destination: Path) -> Path:
    """Copies a built tree to `destination`, which must not exist, and returns that.

    The copy's executable is at its top, also if $SKYNET_BUILD_PATH puts the original's elsewhere.
    """
    executable = tree / os.environ.get("SKYNET_BUILD_PATH", ".") / "skynet"
    if not executable.is_file():
        raise TreeError(f"{tree} is not a built skynet tree: {executable} does not exist")
    # Links are followed, so that writing to the copy can never reach the original.
    shutil.copytree(tree, destination, ignore=_LEFT_OUT, ignore_dangling_symlinks=True)
    for file in (executable, executable.with_suffix(".before-swap")):
        if file.is_file():
            shutil.copy2(file, destination)
    return destination


def swap(tree: Path, *options: str) -> str:
    """Runs tools/skynet-swap with `options` on a copy, in place, and returns what it printed."""
    result = subprocess.run(
        [ROOT / "tools" / "skynet-swap", *options, tree],
        env={**os.environ, "SKYNET_BUILD_PATH": "."},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="backslashreplace",
        check=False,
    )
    if result.returncode != 0:
        raise TreeError(f"skynet-swap ended with status {result.returncode}:\n{result.stdout}")
    return result.stdout


def swapped_copy(tree: Path, destination: Path, *options: str) -> Path:
    """A copy of `tree` that runs on our core; `options` go to skynet-swap."""
    swap(copy_tree(tree, destination), *options)
    return destination
