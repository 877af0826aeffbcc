"""The headers compile in any company and language, and their inline code works."""

from pathlib import Path

import pytest
from toolchain import HEADERS, MASTER, compile_as, includes, write

from testkit.process import run

_HERE = Path(__file__).parent
_STANDARDS = ("gnu89", "c99", "gnu99", "c11", "c++98", "c++11", "c++17")
# One for each way in which atomic.h defines its types.
_ATOMIC_STANDARDS = ("gnu89", "gnu11", "c++11")
_SYSTEM = [
    *("assert.h", "errno.h", "malloc.h", "pthread.h", "signal.h", "stdbool.h", "stdint.h"),
    *("stdio.h", "stdlib.h", "string.h", "sys/socket.h", "time.h", "unistd.h"),
]
_CXX_SYSTEM = ["cstdlib", "cstring", "new"]


def _programs(standard):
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


@pytest.mark.parametrize("flags", [[], [MASTER]], ids=["default", "master"])
@pytest.mark.parametrize("standard", _STANDARDS)
def test_headers_compile(tmp_path, standard, flags):
    sources = [write(tmp_path / f"{name}.c", text) for name, text in _programs(standard).items()]
    compile_as(standard, "-fsyntax-only", *flags, *sources, _HERE / "old_calls.c")


@pytest.mark.parametrize("standard", _ATOMIC_STANDARDS)
def test_atomics_and_locks(core, tmp_path, standard):
    compile_as(standard, "-O2", "-pthread", _HERE / "locks.c", "-o", tmp_path / "locks")
    assert run([*core.wrapper, tmp_path / "locks"]).expect(0).stdout == "done\n"
