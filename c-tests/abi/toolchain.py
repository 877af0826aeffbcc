"""The compilers that $CC and $CXX name, and the nm that belongs to them."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import testkit

INCLUDE = testkit.ROOT / "include"
HEADERS = sorted(header.name for header in INCLUDE.glob("*.h"))
STRICT = ["-Wall", "-Wextra", "-Werror", f"-I{INCLUDE}"]
MASTER = "-DSKYNET_API_MASTER"

# A name, and a check that gets an empty folder and raises if it fails or is skipped.
Case = tuple[str, Callable[[Path], None]]


@dataclass(frozen=True)
class Build:
    """The folder of one allocator's libraries, and the command that its programs run under."""

    folder: Path
    wrapper: Sequence[str]

    def link_flags(self, library: str) -> list[str | Path]:
        if library == "libskynet.so":
            return [f"-L{self.folder}", "-lskynet", f"-Wl,-rpath,{self.folder}", "-pthread"]
        return [self.folder / library, "-rdynamic", "-pthread", "-ldl", "-lrt", "-lm"]

    def run(self, *command: str | Path, cwd: Path) -> str:
        return output_of([*self.wrapper, *command], cwd)


def output_of(command: Sequence[str | Path], cwd: Path) -> str:
    """What a program prints; it must end with status 0."""
    outcome = testkit.run_node(command, cwd)
    assert outcome.status == 0, f"exit status {outcome.status}:\n{outcome.stdout}{outcome.stderr}"
    return outcome.stdout


def _tool(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, errors="backslashreplace", check=False)
    assert result.returncode == 0, f"{command[0]} failed:\n{result.stderr}"
    return result.stdout


def cc(*arguments: str | Path) -> str:
    return _tool(*shlex.split(os.environ.get("CC", "cc")), *arguments)


def compile_as(standard: str, *arguments: str | Path) -> None:
    """Compiles strictly, against include/, as C or as C++. An empty $CXX skips C++."""
    if "++" not in standard:
        cc(f"-std={standard}", *STRICT, *arguments)
        return
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    if not compiler or not shutil.which(compiler[0]):
        raise testkit.Skip("there is no C++ compiler")
    _tool(*compiler, "-xc++", f"-std={standard}", *STRICT, *arguments)


def includes(headers: Sequence[str]) -> str:
    return "".join(f"#include <{header}>\n" for header in headers)


def write(path: Path, text: str) -> Path:
    path.write_text(text)
    return path


def exported(binary: Path) -> set[str]:
    """The global symbols that an archive, a shared library or an executable defines."""
    table = "--extern-only" if binary.suffix == ".a" else "--dynamic"
    listing = _tool(cc("-print-prog-name=nm").strip(), table, "--defined-only", binary)
    return {fields[2] for fields in map(str.split, listing.splitlines()) if len(fields) == 3}
