"""The cases that judge themselves: each CASE in cases/, with the `//@` lines above it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from rig import CASES_DIR, SCRIPTED, Case, Rig, expect

import testkit

_CASE = re.compile(r"^((?://@ .*\n)*)CASE\((\w+)\)", re.MULTILINE)
# A wrapper takes about a second to start a node.
_MOST_WRAPPED_RUNS = 3


@dataclass
class _CCase:
    topic: str
    name: str
    settings: dict[str, str] = field(default_factory=dict)
    needs: list[str] = field(default_factory=list)
    flags: set[str] = field(default_factory=set)
    runs: int = 1

    def read(self, keyword: str, *words: str) -> None:
        if keyword == "set":
            self.settings[words[0]] = " ".join(words[1:])
        elif keyword == "needs":
            self.needs += words
        elif keyword == "repeat":
            self.runs = int(words[0])
        elif keyword in ("native", "preload"):
            self.flags.add(keyword)
        else:
            raise SystemExit(f"{self.topic}.c: cannot understand '//@ {keyword}'")

    def run(self, rig: Rig) -> None:
        if not rig.features.issuperset(self.needs):
            raise testkit.Skip(f"needs {' and '.join(self.needs)}")
        if "native" in self.flags:
            rig.need_native_speed()
        module = rig.install(self.topic)
        preload = module if "preload" in self.flags else None
        for _ in range(min(self.runs, _MOST_WRAPPED_RUNS) if rig.wrapper else self.runs):
            outcome = rig.run({**SCRIPTED, "case": self.name, **self.settings}, preload)
            skipped = re.search(r"^SKIP: (.*)", outcome.stdout, re.MULTILINE)
            if skipped:
                raise testkit.Skip(skipped[1])
            expect(outcome, 0, stdout=r"(?ms)^true: .*^finished$")


def find_c_cases() -> Iterator[Case]:
    for source in sorted(CASES_DIR.glob("*.c")):
        for notes, name in _CASE.findall(source.read_text()):
            case = _CCase(source.stem, name)
            for note in notes.splitlines():
                case.read(*note.split()[1:])
            yield Case(f"{source.stem}/{name}", case.run)
