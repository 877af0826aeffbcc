"""The mock tree, its probe service, and snapshots of a folder."""

import hashlib
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from testkit.compiler import INCLUDE
from testkit.config import write_config
from testkit.process import output_of

MOCK_TREE = Path(__file__).resolve().parent / "mock-tree"
PROBE_SOURCE = MOCK_TREE / "service-src" / "probe.c"


def expect_in(text, *parts):
    for part in parts:
        assert part in text, f"{part!r} is not in:\n{text}"


def expect_refusal(outcome, *parts):
    expect_in(outcome.expect(1).stderr, *parts)


def snapshot(folder):
    """Each name under `folder`, with the bytes, mode and time stamp of those that are files."""

    def state(path):
        if not path.is_file():
            return None
        status = path.stat()
        return hashlib.sha256(path.read_bytes()).digest(), status.st_mode, status.st_mtime_ns

    return {str(path.relative_to(folder)): state(path) for path in folder.rglob("*")}


def expect_changes(before, folder, *names):
    changed = {name for name, _ in before.items() ^ snapshot(folder).items()}
    assert changed == set(names), f"changed: {sorted(changed)}; expected: {sorted(names)}"


def build_probe(built, *flags):
    return built.module(PROBE_SOURCE, *(flags or [f"-I{INCLUDE}"]))


def probe_config(folder, probe, arguments="thread"):
    cpath = str(probe).replace("probe.so", "?.so")
    settings = {"thread": 2, "harbor": 0, "cpath": cpath, "bootstrap": f"probe {arguments}"}
    return write_config(folder / "probe.config", settings)


def expect_probe_runs(command, probe):
    with TemporaryDirectory() as folder:
        output = output_of([*command, probe_config(Path(folder), probe)], folder)
    expect_in(output, "probe: thread=2\n", "probe: done\n")


def make_mock(tree, *variables):
    """What the tree's owner does: `make linux`."""
    output_of(["make", "linux", *variables], tree, {"SKYNET_INC": str(INCLUDE)})


def mock_tree(cores, folder, alloc):
    """A built mock tree in `folder`, on the stock Lua that make built."""

    def build(tree):
        shutil.copytree(MOCK_TREE, tree, copy_function=shutil.copyfile)
        shutil.copytree(cores.build.parent / "lua/include", tree / "3rd/lua")
        shutil.copyfile(cores.build.parent / "lua/lib/liblua5.4.a", tree / "3rd/lua/liblua.a")
        make_mock(tree, *(["MYCFLAGS=-DWITH_JEMALLOC"] if alloc == "jemalloc" else []))

    original = cores.cache.once(f"mock-{alloc}", build)
    return shutil.copytree(original, folder / "game's $HOME, v1" / "skynet")
