"""The headers compile in any company and language, and their inline code works."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from toolchain import HEADERS, MASTER, Build, Case, compile_as, includes, write

import testkit

_HERE = Path(__file__).parent
_STANDARDS = ("gnu89", "c99", "gnu99", "c11", "c++98", "c++11", "c++17")
# One for each way in which atomic.h defines its types.
_ATOMIC_STANDARDS = ("gnu89", "gnu11", "c++11")
_SYSTEM = [
    *("assert.h", "errno.h", "malloc.h", "pthread.h", "signal.h", "stdbool.h", "stdint.h"),
    *("stdio.h", "stdlib.h", "string.h", "sys/socket.h", "time.h", "unistd.h"),
]
_CXX_SYSTEM = ["cstdlib", "cstring", "new"]


def _programs(standard: str) -> dict[str, str]:
    """Forwards and backwards together put each pair of headers in both orders."""
    is_cxx = "++" in standard
    system = includes(_SYSTEM + _CXX_SYSTEM if is_cxx else _SYSTEM)
    programs = {f"only_{Path(header).stem}": includes([header, header]) for header in HEADERS}
    for order, headers in {"forwards": HEADERS, "backwards": HEADERS[::-1]}.items():
        programs[f"system_then_{order}"] = system + includes(headers)
        programs[f"{order}_then_system"] = includes(headers) + system
    if is_cxx:
        # Skynet's own headers need this wrapping, so existing C++ modules have it.
        programs["wrapped"] = f'extern "C" {{\n{includes(HEADERS)}}}\n{system}'
    return programs


def _compile(standard: str, flags: list[str], folder: Path) -> None:
    sources = [write(folder / f"{name}.c", text) for name, text in _programs(standard).items()]
    compile_as(standard, "-fsyntax-only", *flags, *sources, _HERE / "old_calls.c")


def _locks(build: Build, standard: str, folder: Path) -> None:
    compile_as(standard, "-O2", "-pthread", _HERE / "locks.c", "-o", folder / "locks")
    testkit.expect_same_lines(["done"], build.run(folder / "locks", cwd=folder).splitlines())


def cases(build: Build) -> Iterator[Case]:
    for standard in _STANDARDS:
        yield f"headers as {standard}", partial(_compile, standard, [])
        yield f"headers as {standard} with {MASTER}", partial(_compile, standard, [MASTER])
    for standard in _ATOMIC_STANDARDS:
        yield f"atomics and locks as {standard}", partial(_locks, build, standard)
