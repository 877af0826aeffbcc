"""The libraries, the committed lists and the headers name the same functions."""

from pathlib import Path

import pytest
from declarations import read_declarations
from toolchain import HEADERS, LIBRARIES, MASTER, compile_as, exported, includes, link_flags, write

from testkit.compiler import INCLUDE

_API = set(Path(__file__).with_name("exports.txt").read_text().split())
_MALLOC_FAMILY = set(Path(__file__).with_name("exports-jemalloc.txt").read_text().split())


def _declared(*flags):
    return read_declarations([INCLUDE / header for header in HEADERS], *flags)


@pytest.mark.parametrize("library", LIBRARIES)
def test_library_exports_the_lists(cores, core, library):
    expected = _API | _MALLOC_FAMILY if "JEMALLOC" in core.features else _API
    assert exported(cores.build / library) == expected


@pytest.mark.parametrize("flags", [[], [MASTER]], ids=["default", "master"])
def test_headers_declare_the_list(flags):
    declared = _declared(*flags)
    # The short sends are inline in the headers, and exported for modules built before v1.3.
    names = declared.prototypes.keys() | (declared.inline_prototypes.keys() & _API)
    assert names - _MALLOC_FAMILY == _API


def test_cxx_links_every_function(cores, tmp_path):
    table = "".join(f"(void (*)()){name},\n" for name in _declared().prototypes)
    text = f"{includes(HEADERS)}void (*functions[])() = {{\n{table}}};\nint main() {{}}\n"
    source = write(tmp_path / "all.cc", text)
    compile_as("c++11", source, *link_flags(cores.build / "libskynet.so"), "-o", tmp_path / "all")
