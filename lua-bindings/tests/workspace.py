"""A private working directory in which a tree's configs run on ports of their own."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from cores import Core

from testkit import Node, Setting, free_ports, scratch_dir, write_config

HERE = Path(__file__).resolve().parent
# Every port that a tree's examples and self-contained tests listen on.
FIXED_PORTS = (2013, 2526, 2527, 2528, 2529, 8000, 8001, 8765, 8766, 8888, 9948)
_LINKED = ("3rd", "cservice", "luaclib", "lualib", "service", "skynet")
_COPIED = ("examples", "test")
_SERVICE_PATHS = ("service/?", "test/?", "examples/?", "test/?/init", "scenarios/?", "support/?")
_DEFAULTS: dict[str, Setting] = {
    "thread": 8,
    "harbor": 0,
    "logpath": ".",
    "luaservice": ";".join(f"./{path}.lua" for path in _SERVICE_PATHS),
    "lua_path": "./lualib/?.lua;./lualib/?/init.lua;./support/?.lua",
    "snax": "./examples/?.lua;./test/?.lua",
}
_PRINT_TO_LOG: dict[str, Setting] = {"preload": "./support/print_to_log.lua"}


class Workspace(ExitStack):
    """Use it in a `with` block, which ends every process started in it.

    `ports` maps each fixed port to the free one that replaces it here. Two workspaces whose nodes
    talk to each other share it.
    """

    def __init__(self, core: Core, ports: dict[int, int] | None = None) -> None:
        super().__init__()
        self.ports = ports or dict(zip(FIXED_PORTS, free_ports(len(FIXED_PORTS))))
        self.path = self.enter_context(scratch_dir("lua-node"))
        links = {name: core.tree / name for name in _LINKED}
        for name, target in ({"skynet": core.executable} if core.is_built_in else links).items():
            (self.path / name).symlink_to(target)
        for name in ("built_in", "scenarios", "support"):
            (self.path / name).symlink_to(HERE / name)
        for name in _COPIED:
            for file in (core.tree / name).rglob("*"):
                if file.is_file():
                    copy = self.path / file.relative_to(core.tree)
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    text = _replace_numbers(file.read_text("latin-1"), self.ports)
                    copy.write_text(text, "latin-1")

    def address(self, fixed_port: int) -> str:
        return f"127.0.0.1:{self.ports[fixed_port]}"

    def run(self, *command: str) -> Node:
        return self.enter_context(Node(command, self.path, merge_stderr=True))

    def start(self, service: str, **settings: Setting) -> Node:
        """Starts a node on a config of our own."""
        config = {**_DEFAULTS, **_PRINT_TO_LOG, "start": service, **settings}
        return self.run("./skynet", write_config(self.path / f"{service}.conf", config).name)

    def start_example(self, config: str, **settings: Setting) -> Node:
        """Starts a node on one of the tree's configs, with `settings` added at its end."""
        file = self.path / "examples" / config
        added = write_config(self.path / "added.conf", {**_PRINT_TO_LOG, **settings})
        file.write_bytes(file.read_bytes() + b"\n" + added.read_bytes())
        return self.run("./skynet", f"examples/{config}")

    def with_fixed_ports(self, lines: Sequence[str]) -> list[str]:
        """`lines` as they would read had no port been moved."""
        fixed = {free: port for port, free in self.ports.items()}
        return [_replace_numbers(line, fixed) for line in lines]


def _replace_numbers(text: str, replacements: dict[int, int]) -> str:
    numbers = "|".join(map(str, replacements))
    return re.sub(rf"\b({numbers})\b", lambda match: str(replacements[int(match[0])]), text)
