"""What only the built-in layer does: it runs from any folder, with no tree."""

from __future__ import annotations

import os
import re
import shlex
from functools import partial
from pathlib import Path

from cores import Cores
from scenario_cases import await_trace, start_scenario
from workspace import HERE, Workspace

from testkit import ROOT, expect_same_lines, run_node, scratch_dir, write_config

SHOUTING = [
    "the server listens on 127.0.0.1:PORT",
    "the agent asks the C service about: hello from Lua",
    "the client hears: HELLO FROM LUA",
    "the agent asks the C service about: and from C",
    "the client hears: AND FROM C",
    "the client got 2 answers, so the node ends",
]
GREETER = """
local skynet = require "skynet.manager"
local arguments = table.concat({ ... }, ",")
skynet.start(function()
    skynet.error("started with " .. arguments)
    skynet.abort()
end)
"""


def output_of(command: list[str | Path], folder: Path) -> str:
    outcome = run_node(command, folder, merge_stderr=True)
    assert outcome.status == 0, f"status {outcome.status}:\n{outcome.stdout}"
    return outcome.stdout


def messages(log: str) -> list[str]:
    """The log without its addresses, and without the core's reports of launches and exits."""
    lines = re.sub(r"(?m)^\[:[0-9a-f]{8}\] ", "", log).splitlines()
    return [line for line in lines if not line.startswith(("LAUNCH ", "KILL "))]


def minimal_config(cores: Cores) -> None:
    """The executable, the config, the script and the working folder are all in different places."""
    with scratch_dir("lua minimal") as scratch:
        scripts, elsewhere = scratch / "my scripts", scratch / "elsewhere"
        scripts.mkdir()
        elsewhere.mkdir()
        (scripts / "main.lua").write_text(GREETER)
        settings = {"start": "main one two", "luaservice": scripts / "?.lua"}
        config = write_config(scratch / "my config", settings)
        log = output_of([cores.built_in.executable, config], elsewhere)
        expect_same_lines(["started with one,two"], messages(log))
        assert not any(elsewhere.iterdir()), "the node left files behind"


def missing_start_script(cores: Cores) -> None:
    with Workspace(cores.built_in) as workspace:
        node = workspace.start("misspelt", luaservice="./first/?.lua;./second/?.lua")
        node.wait_for(r"first/misspelt\.lua[\s\S]*second/misspelt\.lua")


def example(cores: Cores) -> None:
    log = output_of([ROOT / "examples/run.sh", cores.built_in.executable.parent, "shout"], HERE)
    expect_same_lines(SHOUTING, [re.sub(r":\d+$", ":PORT", line) for line in messages(log)])


def tutorial(cores: Cores) -> None:
    """Saves the page's files and runs its commands, in order. Their output must be in the log."""
    page = (ROOT / "docs/tutorial.md").read_text()
    blocks = re.findall(r"(?ms)^```(lua|console)\n(.*?)\n(.*?)^```", page)
    assert any(kind == "console" for kind, _, _ in blocks), "the page has no command"
    with scratch_dir("tutorial") as clone:
        (clone / "build").symlink_to(cores.built_in.executable.parent)
        (clone / "hello").mkdir()
        for kind, first_line, rest in blocks:
            if kind == "lua":
                (clone / first_line.removeprefix("-- ")).write_text(f"{first_line}\n{rest}")
            else:
                log = output_of(shlex.split(first_line.removeprefix("$ ")), clone)
                shown = messages(rest)
                expect_same_lines(shown, [line for line in messages(log) if line in shown])


def compile_module(source: Path, build: Path, folder: Path) -> None:
    compiler = shlex.split(os.environ.get("CC", "cc"))
    headers = ["-I", ROOT / "include", "-I", build.parent / "lua/include"]
    output_of([*compiler, "-shared", "-fPIC", *headers, source, "-o", f"{source.stem}.so"], folder)


def own_scenario(cores: Cores, name: str) -> None:
    core = cores.built_in
    with Workspace(core) as workspace:
        if name == "c_module":
            compile_module(HERE / "built_in/tally.c", core.executable.parent, workspace.path)
        node = start_scenario(core, workspace, name, lua_cpath="./?.so")
        assert await_trace(core, node), "nothing was checked"


CASES = {
    "built-in/minimal config": minimal_config,
    "built-in/missing start script": missing_start_script,
    "built-in/example": example,
    "built-in/tutorial": tutorial,
    **{
        f"built-in/{file.stem}": partial(own_scenario, name=file.stem)
        for file in sorted((HERE / "built_in").glob("*.lua"))
    },
}
