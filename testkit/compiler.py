"""The C compiler that $CC names, and a cache of what one run has built."""

import hashlib
import os
import shlex
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from . import ROOT
from .process import output_of

INCLUDE = ROOT / "include"
WARNINGS = ["-Wall", "-Wextra", "-Werror"]


def cc(*arguments: str | Path) -> str:
    return output_of([*shlex.split(os.environ.get("CC", "cc")), *arguments])


@dataclass(frozen=True)
class Cache:
    """A folder that the processes of one run share."""

    folder: Path

    def once(self, name: str, make: Callable[[Path], object]) -> Path:
        """The file or folder of that name, which the first caller makes while the others wait."""
        path, made = self.folder / name, self.folder / f"{name}.made"
        with FileLock(f"{path}.lock"):
            if not made.exists():
                shutil.rmtree(path, ignore_errors=True)
                make(path)
                made.touch()
        return path

    def compile(self, name: str, *arguments: str | Path) -> Path:
        """The compiler's output for these arguments, in a file whose name ends in `name`."""
        key = hashlib.sha256(repr(arguments).encode()).hexdigest()[:16]
        return self.once(f"{key}-{name}", lambda output: cc(*arguments, "-o", output))

    def module(self, source: Path, *arguments: str | Path) -> Path:
        return self.compile(f"{source.stem}.so", *WARNINGS, "-shared", "-fPIC", source, *arguments)
