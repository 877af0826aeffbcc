"""A private folder in which a tree's configs run on ports of their own."""

import re
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from testkit.config import write_config
from testkit.loopback import free_ports
from testkit.nodes import Nodes
from testkit.process import eventually

HERE = Path(__file__).resolve().parent
# Every port that a tree's examples and self-contained tests listen on.
FIXED_PORTS = (2013, 2526, 2527, 2528, 2529, 8000, 8001, 8765, 8766, 8888, 9948)
_SERVICE_PATHS = ("service/?", "test/?", "examples/?", "test/?/init", "scenarios/?", "support/?")
_PRINT_TO_LOG = {"preload": "./support/print_to_log.lua"}


class Workspace(Nodes):
    """For a core with no tree, which runs the built-in layer, `tree` lends its programs.

    `ports` maps each fixed port to the free one that replaces it here. Two workspaces whose nodes
    talk to each other share it.
    """

    def __init__(self, core, ports=None, tree=None):
        super().__init__(core)
        self.tree = core.tree or tree
        self.ports = ports or dict(zip(FIXED_PORTS, free_ports(len(FIXED_PORTS)), strict=True))
        self.settings = {
            "thread": 8,
            "harbor": 0,
            "logpath": ".",
            "luaservice": ";".join(f"./{path}.lua" for path in _SERVICE_PATHS),
            "lua_path": "./lualib/?.lua;./lualib/?/init.lua;./support/?.lua",
            "snax": "./examples/?.lua;./test/?.lua",
            **_PRINT_TO_LOG,
        }
        for name in ("built_in", "scenarios", "support"):
            self.link(name, HERE / name)
        for name in ("3rd", "cservice", "luaclib", "lualib", "service") if core.tree else ():
            self.link(name, core.tree / name)
        for name in ("examples", "test") if self.tree else ():
            for file in filter(Path.is_file, (self.tree / name).rglob("*")):
                copy = self.folder / file.relative_to(self.tree)
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_text(_replace_numbers(file.read_text("latin-1"), self.ports), "latin-1")

    def mentions(self, path, text):
        """Whether one of the tree's files holds `text`: trees between tags have no version."""
        return (self.tree / path).is_file() and text.encode() in (self.tree / path).read_bytes()

    def require(self, path):
        if not (self.tree / path).exists():
            pytest.skip(f"this release has no {path}")

    def address(self, fixed_port):
        return f"127.0.0.1:{self.ports[fixed_port]}"

    def await_listener(self, node, fixed_port):
        """Returns the real port once it is open, without a connection that the node would log."""
        wanted = (psutil.CONN_LISTEN, ("127.0.0.1", self.ports[fixed_port]))
        sockets = node.usage.net_connections
        eventually(lambda: wanted in [(s.status, s.laddr) for s in sockets("tcp4")], "it listens")
        return self.ports[fixed_port]

    def spawn(self, command, env=None):
        return super().spawn(command, env, merge_stderr=True)

    def start_service(self, service, **settings):
        return self.start(start=service, **settings)

    def start_example(self, config, **settings):
        """Starts a node on one of the tree's configs, with `settings` added at its end."""
        file = self.folder / "examples" / config
        added = write_config(self.folder / "added.conf", {**_PRINT_TO_LOG, **settings})
        file.write_bytes(file.read_bytes() + b"\n" + added.read_bytes())
        return self.spawn([*self.core.command, f"examples/{config}"])

    def with_fixed_ports(self, lines):
        """`lines` as they would read had no port been moved."""
        fixed = {free: port for port, free in self.ports.items()}
        return [_replace_numbers(line, fixed) for line in lines]


def _replace_numbers(text, replacements):
    numbers = "|".join(map(str, replacements))
    return re.sub(rf"\b({numbers})\b", lambda match: str(replacements[int(match[0])]), text)


def follows_master(core):
    """Whether it should behave as master does, where the expected traces were recorded."""
    return core.tree is None or "NEW_RETURNS_HANDLE" in core.features


def compare(observe, reference, *others):
    """Each argument is the cores of some nodes, for which `observe` is given a workspace each.

    It returns what it saw. It must check that the run succeeded, or two equal failures would pass.
    """

    def observed(cores):
        print(f"On {' with '.join(core.name for core in cores)}")
        with ExitStack() as stack:
            first = stack.enter_context(Workspace(cores[0], tree=reference[0].tree))
            rest = [stack.enter_context(Workspace(core, first.ports)) for core in cores[1:]]
            return observe(first, *rest)

    expected = observed(reference)
    assert expected, "nothing was observed"
    for cores in others:
        assert observed(cores) == expected


def on_each_core(observe):
    """Makes a test that passes if our core shows `observe` what the C core does."""

    def test(cores, candidate):
        compare(observe, [cores.c_core], [candidate])

    return test


def on_each_pairing(observe):
    """The same for two nodes: each pairing with our core, against two C nodes."""

    def test(cores, candidate):
        stock, ours = cores.c_core, candidate
        compare(observe, [stock, stock], [ours, stock], [stock, ours], [ours, ours])

    return test
