"""Compiles each scenario, with the support code, into a module."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import threading
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from .releases import ALL_FEATURES
from .scenarios import HARNESS_DIR

_SUPPORT_DIR = HARNESS_DIR / "support"
# No optimisation and no built-ins: the compiler must not remove or reason about a call to malloc.
_FLAGS = ["-std=gnu11", "-D_GNU_SOURCE", "-g", "-fno-builtin", "-fPIC", "-fvisibility=hidden"]
_WARNINGS = ["-Wall", "-Wextra", "-Wundef", "-Werror"]


class Compiler:
    """Builds against one set of headers. Threads may share it; each output is built once."""

    def __init__(self, header_dirs: Sequence[Path], output_dir: Path) -> None:
        output_dir.mkdir()
        self._output_dir = output_dir
        self._command = [*shlex.split(os.environ.get("CC", "cc")), *_FLAGS, *_WARNINGS, "-pthread"]
        self._command += [f"-I{_SUPPORT_DIR}", *(f"-isystem{folder}" for folder in header_dirs)]
        self._locks: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)
        self._locks_lock = threading.Lock()

    def module(self, source: Path, features: frozenset[str]) -> Path:
        """Each feature that `source` tests with #if is defined as 0 or 1."""
        conditions = " ".join(re.findall(r"^#(?:el)?if (.*)", source.read_text(), re.MULTILINE))
        tested = sorted(ALL_FEATURES.intersection(re.findall(r"\w+", conditions)))
        defines = [f"-D{name}={int(name in features)}" for name in tested]
        if "NEW_RETURNS_HANDLE" in features.intersection(tested):
            defines.append("-DSKYNET_API_MASTER")
        support = [self._build(f"{c.stem}.o", ["-c", c]) for c in sorted(_SUPPORT_DIR.glob("*.c"))]
        name = "-".join([source.stem, *(name for name in tested if name in features)])
        return self._build(f"{name}.so", ["-shared", *defines, source, *support, "-ldl"])

    def _build(self, name: str, arguments: Sequence[str | Path]) -> Path:
        output = self._output_dir / name
        with self._locks_lock:
            lock = self._locks[output]
        with lock:
            if not output.exists():
                command = [*self._command, *arguments, "-o", output]
                result = subprocess.run(command, capture_output=True, text=True, check=False)
                if result.returncode != 0:
                    raise AssertionError(f"cannot build {name}:\n{result.stderr}")
        return output
