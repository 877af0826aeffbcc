"""Reads what a set of headers declares, from the preprocessor's output."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from testkit.compiler import cc


@dataclass
class Declarations:
    """Each table is by name, and holds C text."""

    macros: dict[str, str] = field(default_factory=dict)
    typedefs: dict[str, str] = field(default_factory=dict)
    structs: dict[str, str] = field(default_factory=dict)
    prototypes: dict[str, str] = field(default_factory=dict)
    inline_prototypes: dict[str, str] = field(default_factory=dict)


def read_declarations(headers: Sequence[Path], *flags: str) -> Declarations:
    """Leaves out whatever comes from other files that `headers` include."""
    forced = [option for header in headers for option in ("-include", header)]
    preprocessed = cc("-E", "-dD", *flags, *forced, "-xc", "/dev/null")
    found = Declarations()
    code = []
    for line in _lines_from(preprocessed, {header.name for header in headers}):
        if macro := re.match(r"#define (\w+)(.*)", line):
            found.macros[macro[1]] = macro[2].strip()
        elif not line.startswith("#"):
            code.append(line)
    for text in _top_level(" ".join(code)):
        if typedef := re.match(r"typedef .*?\(\s*\*\s*(\w+)\)", text):
            found.typedefs[typedef[1]] = text
        elif struct := re.match(r"struct (\w+)\s*{(.*)}", text):
            found.structs[struct[1]] = struct[2]
        elif inline := re.match(r"static inline (.*?(\w+)\s*\(.*?\))\s*{", text):
            found.inline_prototypes[inline[2]] = f"{inline[1]};"
        elif function := re.search(r"(\w+)\s*\(", text):
            found.prototypes[function[1]] = text
        else:
            assert re.fullmatch(r"(struct \w+)?\s*;", text), f"cannot read: {text}"
    return found


def member_names(struct_body: str) -> list[str]:
    return re.findall(r"(\w+)\s*(?:\[[^]]*\])?\s*;", struct_body)


def _lines_from(preprocessed: str, file_names: set[str]) -> Iterator[str]:
    wanted = False
    for line in preprocessed.splitlines():
        if marker := re.match(r'# \d+ "(.*)"', line):
            wanted = Path(marker[1]).name in file_names
        elif wanted:
            yield line


def _top_level(code: str) -> Iterator[str]:
    """Splits code into declarations. A function's ends at its brace, any other at a semicolon."""
    start = depth = 0
    for mark in re.finditer(r"[{};]", code):
        depth += {"{": 1, "}": -1, ";": 0}[mark[0]]
        text = " ".join(code[start : mark.end()].split())
        if depth == 0 and (mark[0] == ";" or text.startswith("static ")):
            yield text
            start = mark.end()
