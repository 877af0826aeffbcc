"""A private folder in which nodes of one core run."""

import os
import re
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from . import ROOT
from .compiler import WARNINGS
from .config import Setting, write_config
from .cores import Core
from .process import PATIENCE, Command, Node, Outcome
from .releases import ALL_FEATURES

_SUPPORT = ROOT / "c-tests" / "support"
# No optimisation and no built-ins: the compiler must not remove or reason about a call to malloc.
_FLAGS = ["-std=gnu11", "-D_GNU_SOURCE", "-g", "-fno-builtin", "-fvisibility=hidden", "-pthread"]


def harness_module(core: Core, source: Path) -> Path:
    """`source` with the C harness. Each feature that it tests with #if is defined as 0 or 1."""
    conditions = " ".join(re.findall(r"^#(?:el)?if (.*)", source.read_text(), re.MULTILINE))
    tested = ALL_FEATURES.intersection(re.findall(r"\w+", conditions))
    defines = [f"-D{name}={int(name in core.features)}" for name in sorted(tested)]
    if "NEW_RETURNS_HANDLE" in tested & core.features:
        defines.append("-DSKYNET_API_MASTER")
    flags = [*_FLAGS, "-Wundef", f"-I{_SUPPORT}", *(f"-isystem{each}" for each in core.headers)]
    support = [
        core.cache.compile(f"{file.stem}.o", *WARNINGS, *flags, "-fPIC", "-c", file)
        for file in sorted(_SUPPORT.glob("*.c"))
    ]
    return core.cache.module(source, *flags, *defines, *support, "-ldl")


class Nodes(ExitStack):
    """Use it in a `with` block, which ends every process started here and removes the folder."""

    def __init__(self, core: Core) -> None:
        super().__init__()
        self.core = core
        self.folder = Path(self.enter_context(TemporaryDirectory(prefix="node-"))).resolve()
        # What each node's config holds, unless it is started with another value.
        self.settings: dict[str, Setting] = {"cpath": "./?.so"}

    def link(self, name: str, target: Path) -> None:
        (self.folder / name).symlink_to(target)

    def install(self, source: Path, *names: str) -> Path:
        """Builds `source` with the C harness, as `actor`, `names` and the modules it defines.

        All names lead to one file, which is loaded once, so the modules share their variables.
        """
        module = harness_module(self.core, source)
        defined = re.findall(r"^EXPORT int (\w+)_init\(", source.read_text(), re.MULTILINE)
        for name in {"actor", *names, *defined}:
            self.link(f"{name}.so", module)
        if self.core.tree:
            cservice = self.core.tree / os.environ.get("CSERVICE_PATH", "cservice")
            self.link("logger.so", cservice / "logger.so")
        return module

    def spawn(
        self, command: Command, env: Mapping[str, str] | None = None, merge_stderr: bool = False
    ) -> Node:
        return self.enter_context(Node(command, self.folder, env=env, merge_stderr=merge_stderr))

    def start(
        self, prefix: Command = (), env: Mapping[str, str] | None = None, /, **settings: Setting
    ) -> Node:
        """`prefix` is a command that ends by running the node's."""
        write_config(self.folder / "config", {**self.settings, **settings})
        return self.spawn([*prefix, *self.core.command, "config"], env)

    def run(self, timeout: float = PATIENCE, /, **settings: Setting) -> Outcome:
        """Runs a node that ends by itself."""
        return self.start(**settings).wait(timeout)

    def read(self, name: str) -> str:
        return (self.folder / name).read_text()
