"""The programs in examples/ print what they promise, on both libraries."""

import re

import pytest
from toolchain import LIBRARIES, STRICT, link_flags

from testkit import ROOT
from testkit.compiler import INCLUDE, cc
from testkit.process import run

_CHAT = ROOT / "examples" / "chat"
_EMBED = ROOT / "examples" / "embed"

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


def _story(command, folder):
    """What it prints, without handles and ports, and without the core's own LAUNCH lines."""
    output = run(command, folder).expect(0).stdout
    lines = [re.sub(r"^\[:[0-9a-f]{8}\] ", "", line) for line in output.splitlines()]
    return [re.sub(r":\d+$", ":PORT", line) for line in lines if not line.startswith("LAUNCH ")]


@pytest.mark.parametrize("executable", ["skynet", "skynet-shared"])
def test_chat(cores, built, tmp_path, executable):
    for service in ("room", "guest"):
        module = built.module(_CHAT / f"{service}.c", f"-I{INCLUDE}")
        (tmp_path / f"{service}.so").symlink_to(module)
    assert _story([*cores.ours(executable).command, _CHAT / "config"], tmp_path) == _CONVERSATION


@pytest.mark.native
def test_chat_script(cores, tmp_path):
    assert _story([_CHAT.parent / "run.sh", cores.build, "chat"], tmp_path) == _CONVERSATION


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("program", _GREETINGS)
def test_embedding(cores, core, tmp_path, program, library):
    sources = [_EMBED / f"{program}.c", _EMBED / "echo.c"]
    cc(*STRICT, *sources, *link_flags(cores.build / library), "-o", tmp_path / program)
    expected = ["the timer fired", f"received: {_GREETINGS[program]}", "the node has ended"]
    assert _story([*core.wrapper, tmp_path / program], tmp_path) == expected
