"""The libraries, the committed lists and the headers name the same functions."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from declarations import Declarations, read_declarations
from harness.releases import GENERATIONS, our_features
from toolchain import HEADERS, INCLUDE, MASTER, Build, Case, compile_as, exported, includes, write

import testkit

_API = set(Path(__file__).with_name("exports.txt").read_text().split())
_MALLOC_FAMILY = set(Path(__file__).with_name("exports-jemalloc.txt").read_text().split())


def _declared(*flags: str) -> Declarations:
    return read_declarations([INCLUDE / header for header in HEADERS], *flags)


def _library_matches_lists(build: Build, library: str, _: Path) -> None:
    jemalloc = "JEMALLOC" in our_features(GENERATIONS[0], build.folder)
    expected = _API | _MALLOC_FAMILY if jemalloc else _API
    testkit.expect_same_lines(sorted(expected), sorted(exported(build.folder / library)))


def _headers_match_list(flags: list[str], _: Path) -> None:
    declared = _declared(*flags)
    # The short sends are inline in the headers, and exported for modules built before v1.3.
    names = declared.prototypes.keys() | (declared.inline_prototypes.keys() & _API)
    testkit.expect_same_lines(sorted(_API), sorted(names - _MALLOC_FAMILY))


def _cxx_links_every_function(build: Build, folder: Path) -> None:
    table = "".join(f"(void (*)()){name},\n" for name in _declared().prototypes)
    text = f"{includes(HEADERS)}void (*functions[])() = {{\n{table}}};\nint main() {{}}\n"
    source = write(folder / "all.cc", text)
    compile_as("c++11", source, *build.link_flags("libskynet.so"), "-o", folder / "all")


def cases(build: Build) -> Iterator[Case]:
    for library in ("libskynet.so", "libskynet.a"):
        yield f"{library} exports the lists", partial(_library_matches_lists, build, library)
    yield "the headers declare the list", partial(_headers_match_list, [])
    yield f"the headers declare the list with {MASTER}", partial(_headers_match_list, [MASTER])
    yield "C++ links every function", partial(_cxx_links_every_function, build)
