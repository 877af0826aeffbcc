"""The programs in examples/ print what they promise, on both libraries."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from toolchain import STRICT, Build, Case, cc, output_of

import testkit

_CHAT = testkit.ROOT / "examples" / "chat"
_EMBED = testkit.ROOT / "examples" / "embed"

_CONVERSATION = [
    "the room listens on 127.0.0.1:PORT",
    "bob hears: Hello, Bob!",
    "alice hears: Hello, Alice!",
    "bob hears: How did your answer get here?",
    "alice hears: Over TCP, through the room.",
    "bob hears: Thanks. Goodbye!",
    "alice hears: Goodbye!",
    "alice hangs up",
    "a guest has left, so the room closes",
]
_GREETINGS = {"start": "hello from skynet_start", "own_threads": "hello from our own threads"}


def _story(output: str) -> list[str]:
    """The lines without their handles and ports, and without the core's own LAUNCH lines."""
    lines = [re.sub(r"^\[:[0-9a-f]{8}\] ", "", line) for line in output.splitlines()]
    return [re.sub(r":\d+$", ":PORT", line) for line in lines if not line.startswith("LAUNCH ")]


def _chat(build: Build, executable: str, folder: Path) -> None:
    for service in ("room", "guest"):
        cc(*STRICT, "-shared", "-fPIC", _CHAT / f"{service}.c", "-o", folder / f"{service}.so")
    output = build.run(build.folder / executable, _CHAT / "config", cwd=folder)
    testkit.expect_same_lines(_CONVERSATION, _story(output))


def _chat_script(build: Build, folder: Path) -> None:
    if build.wrapper:
        raise testkit.Skip("the script takes no wrapper")
    output = output_of([_CHAT.parent / "run.sh", build.folder, "chat"], folder)
    testkit.expect_same_lines(_CONVERSATION, _story(output))


def _embed(build: Build, program: str, library: str, folder: Path) -> None:
    sources = [_EMBED / f"{program}.c", _EMBED / "echo.c"]
    cc(*STRICT, *sources, *build.link_flags(library), "-o", folder / program)
    expected = ["the timer fired", f"received: {_GREETINGS[program]}", "the node has ended"]
    testkit.expect_same_lines(expected, _story(build.run(folder / program, cwd=folder)))


def cases(build: Build) -> Iterator[Case]:
    yield "run.sh chat", partial(_chat_script, build)
    for library, executable in {"libskynet.a": "skynet", "libskynet.so": "skynet-shared"}.items():
        yield f"chat on {library}", partial(_chat, build, executable)
        for program in _GREETINGS:
            yield f"embed/{program} on {library}", partial(_embed, build, program, library)
