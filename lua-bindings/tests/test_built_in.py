"""What only the built-in layer does: it runs from any folder, with no tree."""

import re
import shlex

import pytest
from workspace import HERE, Workspace

from testkit import ROOT
from testkit.config import write_config
from testkit.process import Node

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


def messages(log):
    """The log without its addresses, and without the core's reports of launches and exits."""
    lines = re.sub(r"(?m)^\[:[0-9a-f]{8}\] ", "", log).splitlines()
    return [line for line in lines if not line.startswith(("LAUNCH ", "KILL "))]


def messages_of(command, folder):
    with Node(command, folder, merge_stderr=True) as node:
        return messages(node.wait().expect(0).stdout)


def test_minimal_config(core, tmp_path):
    """The executable, the config, the script and the working folder are all in different places."""
    scripts, elsewhere = tmp_path / "my scripts", tmp_path / "else where"
    scripts.mkdir()
    elsewhere.mkdir()
    (scripts / "main.lua").write_text(GREETER)
    settings = {"start": "main one two", "luaservice": scripts / "?.lua"}
    config = write_config(tmp_path / "my config", settings)
    assert messages_of([*core.command, config], elsewhere) == ["started with one,two"]
    assert not any(elsewhere.iterdir()), "the node left files behind"


def test_missing_start_script(core):
    with Workspace(core) as workspace:
        node = workspace.start_service("misspelt", luaservice="./first/?.lua;./second/?.lua")
        node.wait_for(r"first/misspelt\.lua[\s\S]*second/misspelt\.lua")


@pytest.mark.native
def test_example(cores):
    log = messages_of([ROOT / "examples/run.sh", cores.build, "shout"], HERE)
    assert [re.sub(r":\d+$", ":PORT", line) for line in log] == SHOUTING


@pytest.mark.native
def test_tutorial(cores, tmp_path):
    """Saves the page's files and runs its commands, in order. Their output must be in the log."""
    page = (ROOT / "docs/tutorial.md").read_text()
    blocks = re.findall(r"(?ms)^```(lua|console)\n(.*?)\n(.*?)^```", page)
    assert any(kind == "console" for kind, _, _ in blocks), "the page has no command"
    (tmp_path / "build").symlink_to(cores.build)
    (tmp_path / "hello").mkdir()
    for kind, first_line, rest in blocks:
        if kind == "lua":
            (tmp_path / first_line.removeprefix("-- ")).write_text(f"{first_line}\n{rest}")
        else:
            log = messages_of(shlex.split(first_line.removeprefix("$ ")), tmp_path)
            assert [line for line in log if line in messages(rest)] == messages(rest)
